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

pub const PUBLISH: &str = "basic.publish";
pub const ACK: &str = "basic.ack";
const RETURN: &str = "basic.return";
const MAX_FRAME: usize = 16 << 20;

pub struct Proxy {
    /// Leads to the broker through the proxy.
    pub address: Address,
    seen: Arc<Mutex<Vec<String>>>,
    task: JoinHandle<io::Result<()>>,
}

impl Proxy {
    /// Passes frames on until the first of method `cut_at`, which it withholds, and then closes both sockets.
    pub async fn start(broker: &Address, cut_at: &'static str) -> Result<Proxy> {
        let listener = TcpListener::bind("127.0.0.1:0")
            .await
            .context("cannot open a port for the fault proxy")?;
        let address = broker.through(listener.local_addr()?.port());
        let (broker, seen) = (broker.clone(), Arc::<Mutex<Vec<String>>>::default());
        let log = seen.clone();
        let task = tokio::spawn(async move {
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
                ended = relay(from_client, to_broker, cut_at, &log) => ended,
                ended = relay(from_broker, to_client, cut_at, &log) => ended,
            }
        });
        Ok(Proxy {
            address,
            seen,
            task,
        })
    }

    /// What became of the publish, return and ack frames, such as `basic.publish passed, basic.ack withheld`.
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

async fn relay(
    mut from: impl AsyncRead + Unpin,
    mut to: impl AsyncWrite + Unpin,
    cut_at: &str,
    seen: &Mutex<Vec<String>>,
) -> io::Result<()> {
    loop {
        // A frame is a type, a channel, a size, that many bytes, and an end byte.
        let mut frame = vec![0; 7];
        from.read_exact(&mut frame).await?;
        let size = u32::from_be_bytes([frame[3], frame[4], frame[5], frame[6]]) as usize;
        if size > MAX_FRAME {
            return Err(io::Error::other("not an AMQP frame"));
        }
        frame.resize(7 + size + 1, 0);
        from.read_exact(&mut frame[7..]).await?;
        let method = match (frame[0], &frame[7..]) {
            (1, [0, 60, 0, 40, ..]) => Some(PUBLISH),
            (1, [0, 60, 0, 50, ..]) => Some(RETURN),
            (1, [0, 60, 0, 80, ..]) => Some(ACK),
            _ => None,
        };
        let is_cut = method == Some(cut_at);
        if let (Some(method), Ok(mut seen)) = (method, seen.lock()) {
            seen.push(format!(
                "{method} {}",
                if is_cut { "withheld" } else { "passed" }
            ));
        }
        if is_cut {
            return Ok(());
        }
        to.write_all(&frame).await?;
        to.flush().await?;
    }
}
