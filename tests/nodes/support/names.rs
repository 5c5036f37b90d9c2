//! A DNS server that has `/dnsaddr` records, and gives every name the address 127.0.0.1.

use std::{
    collections::HashMap,
    net::UdpSocket,
    sync::{LazyLock, Mutex},
};

use hickory_resolver::proto::{
    op::Message,
    rr::{
        RData, Record, RecordType,
        rdata::{A, TXT},
    },
};
use libp2p::{Multiaddr, dns, multiaddr::Protocol};

static ZONE: LazyLock<Mutex<HashMap<String, Vec<Multiaddr>>>> = LazyLock::new(Mutex::default);

static PORT: LazyLock<u16> = LazyLock::new(|| start_name_server(0));

pub fn start_name_server(port: u16) -> u16 {
    let socket = UdpSocket::bind(("127.0.0.1", port)).unwrap();
    let port = socket.local_addr().unwrap().port();
    std::thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok((length, client)) = socket.recv_from(&mut buffer) {
            socket.send_to(&answer(&buffer[..length]), client).ok();
        }
    });
    port
}

fn answer(request: &[u8]) -> Vec<u8> {
    let request = Message::from_vec(request).unwrap();
    let query = request.queries[0].clone();
    let mut response = Message::response(request.metadata.id, request.metadata.op_code);
    if query.query_type == RecordType::A {
        let loopback = RData::A(A::new(127, 0, 0, 1));
        response.add_answer(Record::from_rdata(query.name.clone(), 60, loopback));
        return response.add_query(query).to_vec().unwrap();
    }
    let name = query.name.to_ascii().to_lowercase();
    // libp2p-dns tries the last record first.
    for address in ZONE.lock().unwrap()[&name].iter().rev() {
        let text =
            TXT::try_new(std::iter::once(format!("dnsaddr={address}").into_bytes())).unwrap();
        response.add_answer(Record::from_rdata(query.name.clone(), 60, RData::TXT(text)));
    }
    response.add_query(query).to_vec().unwrap()
}

/// A new `/dnsaddr` without a peer id, whose `records` are tried in order.
pub fn dnsaddr(records: &[&Multiaddr]) -> Multiaddr {
    let mut zone = ZONE.lock().unwrap();
    let name = format!("list{}.test", zone.len());
    let records = records.iter().copied().cloned().collect();
    zone.insert(format!("_dnsaddr.{name}."), records);
    Protocol::Dnsaddr(name.into()).into()
}

/// `address` with `localhost`, which a resolver knows by itself, in place of its IP address.
pub fn by_name(address: &Multiaddr) -> Multiaddr {
    let name = |_: &Protocol| Some(Protocol::Dns4("localhost".into()));
    address.replace(0, name).unwrap()
}

pub fn without_peer(address: &Multiaddr) -> Multiaddr {
    let mut address = address.clone();
    assert!(matches!(address.pop(), Some(Protocol::P2p(_))));
    address
}

pub fn with_dns<T>(inner: T) -> dns::tokio::Transport<T> {
    dns::tokio::Transport::custom(inner, test_zone(), Default::default())
}

pub fn test_zone() -> dns::ResolverConfig {
    crate::name_server(*PORT)
}
