//! A loopback proxy that cuts one AMQP connection at an exact frame.

use super::Address;
use anyhow::{Context, Result};
use std::{
    io,
    sync::{Arc, Mutex},
};
use tokio::{
    io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt},
    net::TcpListener,
    task::JoinHandle,
};
use tokio_util::compat::FuturesAsyncReadCompatExt;

/// A frame is a header, a payload and an end byte. The header has one byte for the type, two for
/// the channel, and four for the size of the payload.
const HEADER_BYTES: usize = 7;
const MAX_PAYLOAD_BYTES: usize = 16 << 20;
const METHOD_FRAME: u8 = 1;

/// The AMQP methods that the proxy looks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Method {
    Publish,
    Return,
    Ack,
}

pub struct Proxy {
    /// It leads to the broker through the proxy.
    pub address: Address,
    /// What became of each frame of a [`Method`].
    seen: Arc<Mutex<Vec<String>>>,
    task: JoinHandle<io::Result<()>>,
}

impl Proxy {
    /// The proxy passes frames on until the first of `cut_at`. It withholds that one, and closes
    /// both sockets.
    pub async fn start(broker: &Address, cut_at: Method) -> Result<Proxy> {
        let listener = TcpListener::bind("127.0.0.1:0")
            .await
            .context("cannot open a port for the fault proxy")?;
        let address = broker.through_loopback(listener.local_addr()?.port());
        let seen = Arc::new(Mutex::new(Vec::new()));
        let task = tokio::spawn(serve(listener, broker.clone(), cut_at, seen.clone()));
        Ok(Proxy {
            address,
            seen,
            task,
        })
    }

    /// What became of the publish, return and ack frames, such as
    /// `basic.publish passed, basic.ack withheld`.
    pub fn seen(&self) -> String {
        self.seen
            .lock()
            .map(|seen| seen.join(", "))
            .unwrap_or_default()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

impl Method {
    /// The payload of a method frame starts with two bytes for the class, of which `basic` is 60,
    /// and two for the method.
    fn of_frame(frame: &[u8]) -> Option<Method> {
        match (frame[0], &frame[HEADER_BYTES..]) {
            (METHOD_FRAME, [0, 60, 0, 40, ..]) => Some(Method::Publish),
            (METHOD_FRAME, [0, 60, 0, 50, ..]) => Some(Method::Return),
            (METHOD_FRAME, [0, 60, 0, 80, ..]) => Some(Method::Ack),
            _ => None,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Method::Publish => "basic.publish",
            Method::Return => "basic.return",
            Method::Ack => "basic.ack",
        }
    }
}

/// Accepts one client, and relays in both directions until either ends.
async fn serve(
    listener: TcpListener,
    broker: Address,
    cut_at: Method,
    seen: Arc<Mutex<Vec<String>>>,
) -> io::Result<()> {
    let (mut client, _) = listener.accept().await?;
    drop(listener);
    client.set_nodelay(true)?;
    let (from_broker, mut to_broker) = tokio::io::split(broker.socket().await?.compat());
    let (mut from_client, to_client) = client.split();
    let mut protocol_header = [0; 8];
    from_client.read_exact(&mut protocol_header).await?;
    to_broker.write_all(&protocol_header).await?;
    to_broker.flush().await?;
    tokio::select! {
        ended = relay(from_client, to_broker, cut_at, &seen) => ended,
        ended = relay(from_broker, to_client, cut_at, &seen) => ended,
    }
}

async fn relay(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    cut_at: Method,
    seen: &Mutex<Vec<String>>,
) -> io::Result<()> {
    loop {
        let frame = read_frame(&mut from).await?;
        if let Some(method) = Method::of_frame(&frame) {
            let is_cut = method == cut_at;
            let fate = if is_cut { "withheld" } else { "passed" };
            if let Ok(mut seen) = seen.lock() {
                seen.push(format!("{} {fate}", method.name()));
            }
            if is_cut {
                return Ok(());
            }
        }
        to.write_all(&frame).await?;
        to.flush().await?;
    }
}

async fn read_frame(from: &mut (impl AsyncRead + Unpin)) -> io::Result<Vec<u8>> {
    let mut frame = vec![0; HEADER_BYTES];
    from.read_exact(&mut frame).await?;
    let payload_bytes = u32::from_be_bytes([frame[3], frame[4], frame[5], frame[6]]) as usize;
    if payload_bytes > MAX_PAYLOAD_BYTES {
        return Err(io::Error::other("not an AMQP frame"));
    }
    frame.resize(HEADER_BYTES + payload_bytes + 1, 0);
    from.read_exact(&mut frame[HEADER_BYTES..]).await?;
    Ok(frame)
}
