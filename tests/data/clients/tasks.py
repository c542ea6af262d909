"""A Celery application. Run as a script, it calls its tasks and waits for their results."""

from celery import Celery

app = Celery("tasks", backend="rpc://")


@app.task(name="add")
def add(left: int, right: int) -> int:
    return left + right


if __name__ == "__main__":
    assert add.delay(20, 31337).get(timeout=120) == 31357
    app.control.ping(timeout=0.5)
    add.apply_async((1, 2), queue="typo")
