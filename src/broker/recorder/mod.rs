//! A loopback proxy in front of a throwaway node, which tells what its clients ask for.
//!
//! It reads frames, since the broker's own tracing and events miss passive declares, refused
//! requests, the types of arguments, and the last messages of a client that exits without closing.

mod conversation;
mod event;
mod frames;
mod relay;
mod values;
mod vhosts;

pub use event::{Event, Gap, Publish, Request};
pub use vhosts::Vhosts;

use crate::error;
use anyhow::Result;
use std::{
    io::ErrorKind,
    net::{Ipv4Addr, Ipv6Addr},
    sync::Arc,
};
use tokio::{net::TcpListener, sync::mpsc, task::JoinSet};

/// How many events may wait to be taken. Beyond that the clients wait.
const MAX_WAITING_EVENTS: usize = 1024;

/// A loopback port on which nothing is accepted yet.
pub struct Port {
    pub number: u16,
    listeners: Vec<TcpListener>,
}

/// The proxy. It stops when it is dropped.
pub struct Recorder {
    /// The events of one connection come in order.
    pub events: mpsc::Receiver<Event>,
    _accepting: JoinSet<()>,
}

impl Port {
    /// Opens the port of this number, or else any.
    pub async fn open(number: Option<u16>) -> Result<Port> {
        let wanted = number.unwrap_or(0);
        let cannot_listen = |cause| {
            error::setup(format!(
                "cannot listen on the loopback port {wanted}: {cause}. \
                 If a broker has it, stop that while you record"
            ))
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, wanted))
            .await
            .map_err(cannot_listen)?;
        let mut port = Port {
            number: listener.local_addr()?.port(),
            listeners: vec![listener],
        };
        // An application with a fixed address may say `localhost`, and so come by IPv6. If another
        // program listens there, the application would talk to that one.
        if number.is_some() {
            match TcpListener::bind((Ipv6Addr::LOCALHOST, port.number)).await {
                Ok(listener) => port.listeners.push(listener),
                Err(cause) if cause.kind() == ErrorKind::AddrInUse => {
                    return Err(cannot_listen(cause));
                }
                Err(_) => tracing::debug!("this machine has no IPv6 loopback"),
            }
        }
        Ok(port)
    }
}

impl Recorder {
    /// Accepts clients on `port`, with any login, and passes them on to the node of `vhosts`.
    pub fn start(port: Port, vhosts: Arc<Vhosts>) -> Recorder {
        let (sender, events) = mpsc::channel(MAX_WAITING_EVENTS);
        let mut accepting = JoinSet::new();
        for listener in port.listeners {
            accepting.spawn(accept_clients(listener, vhosts.clone(), sender.clone()));
        }
        Recorder {
            events,
            _accepting: accepting,
        }
    }
}

async fn accept_clients(listener: TcpListener, vhosts: Arc<Vhosts>, events: mpsc::Sender<Event>) {
    let mut connections = JoinSet::new();
    loop {
        match listener.accept().await {
            Ok((client, _)) => {
                connections.spawn(relay::serve(client, vhosts.clone(), events.clone()));
            }
            Err(cause) if cause.kind() == ErrorKind::ConnectionAborted => {}
            Err(cause) => {
                let gap = Gap::NotServed(cause.to_string());
                let _ = events.send(Event::Gap(gap)).await;
                // The usual cause is a lack of file descriptors, which a connection's end relieves.
                if connections.join_next().await.is_none() {
                    return;
                }
            }
        }
        while connections.try_join_next().is_some() {}
    }
}
