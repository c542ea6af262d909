//! Passes the bytes of one connection on in both directions, and reads them on the way.
//!
//! Nothing is changed but the login. No byte waits for the rest of its frame, or for the broker.

use super::{
    Event, Gap, Vhosts,
    conversation::Conversation,
    frames::{Frame, Splitter, require_amqp_0_9_1},
};
use amq_protocol::{
    frame::{AMQPFrame, PROTOCOL_HEADER_SIZE, WriteContext, gen_frame},
    protocol::{AMQPClass, connection, parse_class},
};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{
        TcpStream,
        tcp::{ReadHalf, WriteHalf},
    },
    sync::mpsc,
    time::timeout,
};

const BUFFER_BYTES: usize = 64 << 10;

struct Relay {
    vhosts: Arc<Vhosts>,
    events: mpsc::Sender<Event>,
    conversation: Mutex<Conversation>,
}

/// How the bytes from a client came to an end.
#[derive(Default)]
struct ClientEnd {
    was_reset: bool,
    /// Whether the client was sending faster than its bytes were taken.
    had_backlog: bool,
    is_within_a_frame: bool,
}

/// What became of the bytes for a client.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Delivery {
    Accepted,
    Reset,
}

pub async fn serve(client: TcpStream, vhosts: Arc<Vhosts>, events: mpsc::Sender<Event>) {
    let relay = Relay {
        vhosts,
        events,
        conversation: Mutex::default(),
    };
    relay.send(Event::ConnectionAccepted).await;
    if let Err(gap) = relay.run(client).await {
        relay.send(Event::Gap(gap)).await;
    }
    relay.send(Event::ConnectionEnded).await;
}

impl Relay {
    async fn run(&self, mut client: TcpStream) -> Result<(), Gap> {
        let mut protocol_header = [0; PROTOCOL_HEADER_SIZE];
        // Scripts that wait for a port connect, and leave without a word.
        if client.read_exact(&mut protocol_header).await.is_err() {
            return Ok(());
        }
        require_amqp_0_9_1(&protocol_header)?;
        let mut broker = self.connect(&protocol_header).await.map_err(not_served)?;
        client.set_nodelay(true).map_err(not_served)?;

        let (from_client, to_client) = client.split();
        let (from_broker, to_broker) = broker.split();
        let requests = self.pass_requests(from_client, to_broker);
        let answers = self.pass_answers(from_broker, to_client);
        tokio::pin!(requests, answers);
        let (end, delivery) = tokio::select! {
            end = &mut requests => {
                let end = end?;
                // The broker may still refuse something, before it closes its side too.
                let delivery = timeout(self.vhosts.address().timeout, answers).await;
                (end, delivery.unwrap_or(Delivery::Accepted))
            }
            delivery = &mut answers => (requests.await?, delivery),
        };
        self.judge_end(&end, delivery).await
    }

    async fn connect(&self, protocol_header: &[u8]) -> std::io::Result<TcpStream> {
        let address = self.vhosts.address();
        let connecting = TcpStream::connect((address.host(), address.port()));
        let mut broker = timeout(address.timeout, connecting).await??;
        broker.set_nodelay(true)?;
        broker.write_all(protocol_header).await?;
        Ok(broker)
    }

    /// Reads the client to its end, even if the broker has stopped listening.
    async fn pass_requests(
        &self,
        mut client: ReadHalf<'_>,
        mut broker: WriteHalf<'_>,
    ) -> Result<ClientEnd, Gap> {
        self.pass_handshake(&mut client, &mut broker).await?;
        let mut end = ClientEnd::default();
        let mut splitter = Splitter::default();
        let mut buffer = vec![0; BUFFER_BYTES];
        let mut previous_length = 0;
        loop {
            let read = client.read(&mut buffer).await;
            end.was_reset = read.is_err();
            let Ok(length @ 1..) = read else {
                break;
            };
            end.had_backlog = length.max(previous_length) == BUFFER_BYTES;
            previous_length = length;
            let bytes = &buffer[..length];
            self.read_frames(&mut splitter, bytes, Conversation::hear_client)
                .await?;
            let _ = broker.write_all(bytes).await;
        }
        let _ = broker.shutdown().await;
        end.is_within_a_frame = splitter.is_within_a_frame();
        Ok(end)
    }

    /// Goes frame by frame up to `connection.open`, to put in the node's login and create the vhost.
    async fn pass_handshake(
        &self,
        client: &mut ReadHalf<'_>,
        broker: &mut WriteHalf<'_>,
    ) -> Result<(), Gap> {
        let mut buffer = Vec::new();
        while let Some(frame) = Frame::read(client, &mut buffer).await? {
            match connection_method(frame) {
                Some(connection::AMQPMethod::StartOk(start)) => {
                    let _ = broker.write_all(&self.with_nodes_login(start)?).await;
                }
                Some(connection::AMQPMethod::Open(open)) => {
                    let vhost = open.virtual_host.as_str();
                    self.vhosts.ensure(vhost).await.map_err(not_served)?;
                    self.conversation().open(vhost);
                    self.send_new_events().await;
                    let _ = broker.write_all(frame.bytes()).await;
                    break;
                }
                _ => drop(broker.write_all(frame.bytes()).await),
            }
        }
        Ok(())
    }

    fn with_nodes_login(&self, mut start: connection::StartOk) -> Result<Vec<u8>, Gap> {
        let (user, password) = self.vhosts.address().credentials();
        start.mechanism = "PLAIN".into();
        start.response = format!("\0{user}\0{password}").into();
        let method = AMQPClass::Connection(connection::AMQPMethod::StartOk(start));
        let frame = AMQPFrame::Method(0, method);
        let written = gen_frame(&frame)(WriteContext::from(Vec::new()));
        Ok(written.map_err(|_| Gap::UnreadableFrame)?.write)
    }

    /// Reads the broker to its end, even if the client has gone.
    async fn pass_answers(&self, mut broker: ReadHalf<'_>, mut client: WriteHalf<'_>) -> Delivery {
        let mut delivery = Delivery::Accepted;
        let mut splitter = Splitter::default();
        let mut buffer = vec![0; BUFFER_BYTES];
        while let Ok(length @ 1..) = broker.read(&mut buffer).await {
            let bytes = &buffer[..length];
            let read = self.read_frames(&mut splitter, bytes, Conversation::hear_broker);
            if let Err(gap) = read.await {
                self.send(Event::Gap(gap)).await;
                break;
            }
            if client.write_all(bytes).await.is_err() {
                delivery = Delivery::Reset;
            }
        }
        let _ = client.shutdown().await;
        delivery
    }

    /// Events are sent before the bytes are passed on, so that none comes ahead of its cause.
    async fn read_frames(
        &self,
        splitter: &mut Splitter,
        bytes: &[u8],
        hear: fn(&mut Conversation, Frame),
    ) -> Result<(), Gap> {
        let fed = {
            let mut conversation = self.conversation();
            splitter.feed(bytes, |frame| hear(&mut conversation, frame))
        };
        self.send_new_events().await;
        fed
    }

    /// When a process ends with an answer unread, its system resets the connection, and discards
    /// what it had not sent yet. On loopback that is nothing, unless the client had a backlog.
    async fn judge_end(&self, end: &ClientEnd, delivery: Delivery) -> Result<(), Gap> {
        if self.conversation().is_closing() {
            return Ok(());
        }
        let has_published = self.conversation().has_published();
        if has_published {
            self.send(Event::LeftWithoutClosing).await;
        }
        let was_reset = end.was_reset || delivery == Delivery::Reset;
        let is_within_a_request =
            end.is_within_a_frame || self.conversation().is_within_a_publish();
        if is_within_a_request || (was_reset && end.had_backlog) {
            return Err(Gap::CutOff);
        }
        Ok(())
    }

    async fn send_new_events(&self) {
        let events = self.conversation().take_events();
        for event in events {
            self.send(event).await;
        }
    }

    /// It fails only once the recorder has been dropped, and then nobody is listening.
    async fn send(&self, event: Event) {
        let _ = self.events.send(event).await;
    }

    fn conversation(&self) -> MutexGuard<'_, Conversation> {
        self.conversation
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

fn connection_method(frame: Frame) -> Option<connection::AMQPMethod> {
    match parse_class(frame.payload()) {
        Ok((_, AMQPClass::Connection(method))) if frame.is_method() => Some(method),
        _ => None,
    }
}

fn not_served(cause: impl std::fmt::Display) -> Gap {
    Gap::NotServed(format!("{cause:#}"))
}
