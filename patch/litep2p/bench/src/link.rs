//! A proxy that delays a connection, to simulate a high-latency link without packet loss.

use std::{
    io::{Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

/// Starts a proxy for one connection to `address`, and returns the address to dial instead.
pub fn delayed_link(address: &str, round_trip: Duration) -> String {
    let port = address.split('/').nth(4).unwrap();
    let target = format!("127.0.0.1:{port}");
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy_port = proxy.local_addr().unwrap().port();
    thread::spawn(move || {
        let (dialer, _) = proxy.accept().unwrap();
        // TCP's own handshake.
        thread::sleep(round_trip);
        let listener = TcpStream::connect(target).unwrap();
        forward(&dialer, &listener, round_trip / 2);
        forward(&listener, &dialer, round_trip / 2);
    });
    address.replace(&format!("/tcp/{port}/"), &format!("/tcp/{proxy_port}/"))
}

/// One thread reads and another writes, so that the delays of several chunks overlap.
fn forward(source: &TcpStream, destination: &TcpStream, delay: Duration) {
    let mut source = source.try_clone().unwrap();
    let mut destination = destination.try_clone().unwrap();
    destination.set_nodelay(true).unwrap();
    let (sender, in_flight) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = source.read(&mut buffer) {
            let arrival = Instant::now() + delay;
            sender.send((arrival, buffer[..length].to_vec())).ok();
        }
    });
    thread::spawn(move || {
        for (arrival, chunk) in in_flight {
            thread::sleep(arrival.saturating_duration_since(Instant::now()));
            destination.write_all(&chunk).ok();
        }
        destination.shutdown(Shutdown::Write).ok();
    });
}
