//! A loopback relay in front of a real broker. It lets a test act at the moment when certain bytes are on their way.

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

pub enum Flow {
    Pass,
    /// Closes the connection in place of passing these bytes on.
    Cut,
    /// Passes them on, and drops all that the broker says from then on.
    Deafen,
}

pub struct Tap {
    /// The given address, with the tap's port.
    pub url: String,
    sent: Arc<Mutex<Vec<u8>>>,
}

impl Tap {
    /// `hook` sees each piece that a client sends, before the broker does.
    pub fn new(url: &str, hook: impl FnMut(&str) -> Flow + Send + 'static) -> Tap {
        let (mut url, listener) = (
            Url::parse(url).unwrap(),
            TcpListener::bind("127.0.0.1:0").unwrap(),
        );
        let (port, hook, sent) = (
            url.port().unwrap(),
            Arc::new(Mutex::new(hook)),
            Arc::<Mutex<Vec<u8>>>::default(),
        );
        url.set_port(Some(listener.local_addr().unwrap().port()))
            .unwrap();
        let log = sent.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Ok(broker) = TcpStream::connect(("127.0.0.1", port)) else {
                    continue;
                };
                let (hook, log, deaf) =
                    (hook.clone(), log.clone(), Arc::new(AtomicBool::new(false)));
                let deafen = deaf.clone();
                relay(&client, &broker, move |bytes| {
                    let flow = hook.lock().unwrap()(&String::from_utf8_lossy(bytes));
                    log.lock().unwrap().extend(bytes);
                    deafen.fetch_or(matches!(flow, Flow::Deafen), Ordering::SeqCst);
                    (!matches!(flow, Flow::Cut)).then_some(true)
                });
                relay(&broker, &client, move |_| {
                    Some(!deaf.load(Ordering::SeqCst))
                });
            }
        });
        Tap {
            url: url.as_str().trim_end_matches('/').into(),
            sent,
        }
    }

    /// Runs `act` once, when `text` is first sent.
    pub fn at(url: &str, text: &'static str, act: impl FnOnce() -> Flow + Send + 'static) -> Tap {
        let mut act = Some(act);
        Tap::new(url, move |piece| {
            act.take_if(|_| piece.contains(text))
                .map_or(Flow::Pass, |act| act())
        })
    }

    pub fn sent(&self) -> String {
        String::from_utf8_lossy(&self.sent.lock().unwrap()).into_owned()
    }
}

/// `decide` says whether to pass a piece on, or with `None` to close.
fn relay(
    from: &TcpStream,
    to: &TcpStream,
    mut decide: impl FnMut(&[u8]) -> Option<bool> + Send + 'static,
) {
    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(size @ 1..) = from.read(&mut buffer)
            && let Some(passes) = decide(&buffer[..size])
            && (!passes || to.write_all(&buffer[..size]).is_ok())
        {}
        let _ = (from.shutdown(Shutdown::Both), to.shutdown(Shutdown::Both));
    });
}
