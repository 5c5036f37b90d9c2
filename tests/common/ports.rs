//! Ports from which a node can dial as well as listen.
//!
//! libp2p dials from its listening port, and binds that port on all addresses to do so. A port that
//! the system picks for 127.0.0.1 may be in use on another address, and every such dial then fails
//! with "Address already in use".

use std::{
    collections::VecDeque,
    net::{Ipv4Addr, SocketAddr},
    sync::Mutex,
};

use socket2::{Domain, Socket, Type};

/// Enough to outlast the start of a node, whose own socket then holds the port.
const MAX_RESERVED: usize = 128;

/// `address` with a port that is free on all addresses in place of TCP port 0.
pub fn with_free_port(address: &str) -> String {
    static RESERVED: Mutex<VecDeque<Socket>> = Mutex::new(VecDeque::new());

    if !address.contains("/tcp/0") {
        return address.into();
    }
    // This socket only holds the port: it never listens or connects.
    let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
    let anywhere = SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0));
    socket.bind(&anywhere.into()).unwrap();
    socket.set_reuse_address(true).unwrap();
    #[cfg(unix)]
    socket.set_reuse_port(true).unwrap();
    let port = socket.local_addr().unwrap().as_socket().unwrap().port();

    let mut reserved = RESERVED.lock().unwrap();
    reserved.truncate(MAX_RESERVED);
    reserved.push_front(socket);
    address.replace("/tcp/0", &format!("/tcp/{port}"))
}
