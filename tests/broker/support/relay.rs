//! A TCP relay on loopback, in front of a real broker.
//!
//! It lets a test inject a fault when certain bytes pass, so that no test depends on timing.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{
        Arc, Mutex,
        atomic::{AtomicBool, Ordering},
    },
    thread,
};
use url::Url;

/// What the relay does with some bytes that a client has sent.
pub enum Flow {
    Pass,
    /// Closes the connection, and does not pass them on.
    Cut,
    /// Passes them on, and from then on drops all that the broker sends on this connection.
    DropReplies,
}

pub struct Relay {
    /// The broker's address, with the relay's port.
    pub url: String,
    sent: Arc<Mutex<Vec<u8>>>,
}

impl Relay {
    /// `decide` sees each chunk of bytes that a client sends, before the broker does.
    pub fn new(url: &str, decide: impl FnMut(&str) -> Flow + Send + 'static) -> Relay {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut url = Url::parse(url).unwrap();
        let broker_port = url.port().unwrap();
        url.set_port(Some(listener.local_addr().unwrap().port()))
            .unwrap();
        let relay = Relay {
            url: url.as_str().trim_end_matches('/').to_owned(),
            sent: Arc::default(),
        };

        let decide = Arc::new(Mutex::new(decide));
        let sent = relay.sent.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(broker) = TcpStream::connect(("127.0.0.1", broker_port)) else {
                    continue;
                };
                let decide = decide.clone();
                let sent = sent.clone();
                connect(&client, &broker, move |bytes| {
                    let flow = decide.lock().unwrap()(&String::from_utf8_lossy(bytes));
                    sent.lock().unwrap().extend(bytes);
                    flow
                });
            }
        });
        relay
    }

    /// Passes everything on, and only records what clients send.
    pub fn recording(url: &str) -> Relay {
        Relay::new(url, |_| Flow::Pass)
    }

    /// Asks `decide` once, when a client first sends `text`, and passes everything else on.
    pub fn on_first(
        url: &str,
        text: &'static str,
        decide: impl FnOnce() -> Flow + Send + 'static,
    ) -> Relay {
        let mut pending = Some(decide);
        Relay::new(url, move |chunk| {
            match pending.take_if(|_| chunk.contains(text)) {
                Some(decide) => decide(),
                None => Flow::Pass,
            }
        })
    }

    /// All that clients have sent so far.
    pub fn sent(&self) -> String {
        String::from_utf8_lossy(&self.sent.lock().unwrap()).into_owned()
    }

    /// Asserts that clients have sent HTTP requests, and that none could change anything.
    #[track_caller]
    pub fn assert_only_get_requests(&self) {
        let sent = self.sent();
        let requests: Vec<_> = sent
            .lines()
            .filter(|line| line.contains(" HTTP/"))
            .collect();
        assert!(!requests.is_empty());
        for request in requests {
            assert!(request.starts_with("GET /api/"), "{request}");
        }
    }
}

/// What one direction of a connection does with a chunk.
enum Chunk {
    Forward,
    Discard,
    Close,
}

/// Relays one connection in both directions.
fn connect(
    client: &TcpStream,
    broker: &TcpStream,
    mut decide: impl FnMut(&[u8]) -> Flow + Send + 'static,
) {
    let drops_replies = Arc::new(AtomicBool::new(false));
    let starts_dropping = drops_replies.clone();
    copy_in_background(client, broker, move |bytes| match decide(bytes) {
        Flow::Pass => Chunk::Forward,
        Flow::Cut => Chunk::Close,
        Flow::DropReplies => {
            starts_dropping.store(true, Ordering::SeqCst);
            Chunk::Forward
        }
    });
    copy_in_background(broker, client, move |_| {
        if drops_replies.load(Ordering::SeqCst) {
            Chunk::Discard
        } else {
            Chunk::Forward
        }
    });
}

/// Copies bytes until either end closes, or `decide` says to, and then closes both ends.
fn copy_in_background(
    from: &TcpStream,
    to: &TcpStream,
    mut decide: impl FnMut(&[u8]) -> Chunk + Send + 'static,
) {
    let mut from = from.try_clone().unwrap();
    let mut to = to.try_clone().unwrap();
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = from.read(&mut buffer) {
            let bytes = &buffer[..size];
            let stays_open = match decide(bytes) {
                Chunk::Forward => to.write_all(bytes).is_ok(),
                Chunk::Discard => true,
                Chunk::Close => false,
            };
            if !stays_open {
                break;
            }
        }
        let _ = from.shutdown(Shutdown::Both);
        let _ = to.shutdown(Shutdown::Both);
    });
}
