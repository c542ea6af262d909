//! Definitions files as people write them, read as RabbitMQ reads them.
