//! The sockets on which processes really listen, as Linux lists them under `/proc`.

use std::{
    collections::HashSet,
    fs,
    net::{IpAddr, SocketAddr},
    time::{Duration, Instant},
};

/// The state of a listening TCP socket.
const TCP_LISTENS: &str = "0A";

/// The state of a UDP socket that takes packets from anybody.
const UDP_IS_UNCONNECTED: &str = "07";

/// To ask for the host's name or interfaces, Erlang opens a UDP socket, never reads it, and closes it
/// within a millisecond. One that is still open after this long is a listener.
const UDP_GRACE: Duration = Duration::from_secs(1);

/// Every address on which one of these processes listens, whether or not it was told to.
pub fn listening_addresses(process_ids: &[u32]) -> Vec<SocketAddr> {
    let inodes: HashSet<_> = process_ids
        .iter()
        .flat_map(|id| socket_inodes(*id))
        .collect();
    let mut addresses = addresses_in("tcp", TCP_LISTENS, &inodes);
    let started = Instant::now();
    loop {
        let udp = addresses_in("udp", UDP_IS_UNCONNECTED, &inodes);
        if udp.is_empty() || started.elapsed() > UDP_GRACE {
            addresses.extend(udp);
            return addresses;
        }
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// The addresses of those sockets of `inodes` that are in `state`, over IPv4 and IPv6.
fn addresses_in(protocol: &str, state: &str, inodes: &HashSet<String>) -> Vec<SocketAddr> {
    let mut addresses = Vec::new();
    for version in ["", "6"] {
        let text = fs::read_to_string(format!("/proc/net/{protocol}{version}")).unwrap_or_default();
        for line in text.lines().skip(1) {
            let columns: Vec<_> = line.split_whitespace().collect();
            if columns[3] == state && inodes.contains(columns[9]) {
                addresses.push(parse_address(columns[1]));
            }
        }
    }
    addresses
}

/// A process that has ended has none.
fn socket_inodes(process_id: u32) -> Vec<String> {
    let Ok(descriptors) = fs::read_dir(format!("/proc/{process_id}/fd")) else {
        return Vec::new();
    };
    let inode = |descriptor: fs::DirEntry| {
        let target = fs::read_link(descriptor.path()).ok()?;
        let inode = target
            .to_str()?
            .strip_prefix("socket:[")?
            .strip_suffix(']')?;
        Some(inode.to_owned())
    };
    descriptors.flatten().filter_map(inode).collect()
}

/// Reads `0100007F:1628`. The kernel writes each four bytes of an address as one number.
fn parse_address(text: &str) -> SocketAddr {
    let (host, port) = text.split_once(':').unwrap();
    let mut bytes = Vec::new();
    for start in (0..host.len()).step_by(8) {
        let word = u32::from_str_radix(&host[start..start + 8], 16).unwrap();
        bytes.extend(word.to_ne_bytes());
    }
    let host = match <[u8; 4]>::try_from(&bytes[..]) {
        Ok(version_4) => IpAddr::from(version_4),
        Err(_) => IpAddr::from(<[u8; 16]>::try_from(&bytes[..]).unwrap()),
    };
    SocketAddr::new(host, u16::from_str_radix(port, 16).unwrap())
}

/// No test may listen on every interface, so that case is shown on the kernel's text for it.
#[test]
fn a_listener_that_nobody_names_is_found_and_every_interface_is_not_loopback() {
    let tcp = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let found = listening_addresses(&[std::process::id()]);
    assert!(found.contains(&tcp.local_addr().unwrap()), "{found:?}");
    assert!(found.contains(&udp.local_addr().unwrap()), "{found:?}");

    for everywhere in ["00000000:1628", "00000000000000000000000000000000:1628"] {
        let address = parse_address(everywhere);
        assert!(!address.ip().is_loopback() && address.port() == 5672);
    }
}
