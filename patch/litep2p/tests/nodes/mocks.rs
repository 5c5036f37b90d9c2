//! A listener that gets the handshake wrong, and a proxy that forces a downgrade.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    thread,
};

use litep2p::crypto::{PublicKey, ed25519::Keypair};

use crate::{HYBRID, process::PATIENCE};

/// What a listener does with the dialer's first handshake message.
#[derive(Clone, Copy, Debug)]
pub enum Fault {
    SaysNothing,
    HangsUp,
    SendsTooLittle,
    SendsWrongTag,
    SignsWrongly,
}

/// Starts a listener for one connection, which has only `/noise`. Returns its address.
pub fn faulty_listener(fault: Fault) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    let identity = Keypair::generate();
    let peer_id = identity.public().to_peer_id();
    thread::spawn(move || -> io::Result<()> {
        let (mut socket, _) = listener.accept()?;
        socket.set_read_timeout(Some(PATIENCE))?;
        agree_on_noise(&mut socket)?;
        let message_a = read_frame(&mut socket)?;
        match fault {
            Fault::SaysNothing => {}
            Fault::HangsUp => return Ok(()),
            Fault::SendsTooLittle => write_frame(&mut socket, &[7; 10])?,
            Fault::SendsWrongTag => write_frame(&mut socket, &[7; 200])?,
            Fault::SignsWrongly => {
                write_frame(&mut socket, &wrongly_signed_answer(&message_a, &identity))?;
            }
        }
        io::copy(&mut socket, &mut io::sink())?;
        Ok(())
    });
    format!("/ip4/127.0.0.1/tcp/{port}/p2p/{peer_id}")
}

/// The listener's side of multistream-select. Every message here has a length of one byte.
fn agree_on_noise(socket: &mut TcpStream) -> io::Result<()> {
    loop {
        let mut length = [0];
        socket.read_exact(&mut length)?;
        let mut message = vec![0; length[0].into()];
        socket.read_exact(&mut message)?;
        match message.as_slice() {
            b"/multistream/1.0.0\n" => socket.write_all(b"\x13/multistream/1.0.0\n")?,
            b"/noise\n" => return socket.write_all(b"\x07/noise\n"),
            _ => socket.write_all(b"\x03na\n")?,
        }
    }
}

fn read_frame(socket: &mut TcpStream) -> io::Result<Vec<u8>> {
    let mut length = [0; 2];
    socket.read_exact(&mut length)?;
    let mut body = vec![0; u16::from_be_bytes(length).into()];
    socket.read_exact(&mut body)?;
    Ok(body)
}

fn write_frame(socket: &mut TcpStream, body: &[u8]) -> io::Result<()> {
    let length = u16::try_from(body.len()).unwrap();
    socket.write_all(&length.to_be_bytes())?;
    socket.write_all(body)
}

/// A message B that is valid except for the identity's signature.
fn wrongly_signed_answer(message_a: &[u8], identity: &Keypair) -> Vec<u8> {
    let public_key = PublicKey::Ed25519(identity.public()).to_protobuf_encoding();
    let signature = identity.sign(b"not the static key");
    let mut payload = Vec::new();
    for (protobuf_tag, value) in [(0x0a, public_key), (0x12, signature)] {
        payload.extend([protobuf_tag, u8::try_from(value.len()).unwrap()]);
        payload.extend(value);
    }

    let mut noise = snow::Builder::new("Noise_XX_25519_ChaChaPoly_SHA256".parse().unwrap())
        .local_private_key(&[9; 32])
        .unwrap()
        .build_responder()
        .unwrap();
    let mut buffer = [0; 1024];
    noise.read_message(message_a, &mut buffer).unwrap();
    let length = noise.write_message(&payload, &mut buffer).unwrap();
    buffer[..length].to_vec()
}

/// Starts a proxy for one connection to `address`, and returns the address to dial instead. It
/// alters the dialer's proposal of the hybrid id, so the listener declines and `/noise` runs.
pub fn downgrading_proxy(address: &str) -> String {
    let port = address.split('/').nth(4).unwrap();
    let proxy = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy_port = proxy.local_addr().unwrap().port();
    let mut to_listener = TcpStream::connect(format!("127.0.0.1:{port}")).unwrap();
    thread::spawn(move || -> io::Result<()> {
        let (mut from_dialer, _) = proxy.accept()?;
        let mut from_listener = to_listener.try_clone()?;
        let mut to_dialer = from_dialer.try_clone()?;
        thread::spawn(move || {
            io::copy(&mut from_listener, &mut to_dialer).ok();
            to_dialer.shutdown(Shutdown::Write).ok();
        });
        let mut buffer = [0; 4096];
        while let Ok(length @ 1..) = from_dialer.read(&mut buffer) {
            let chunk = &mut buffer[..length];
            if let Some(start) = chunk.windows(HYBRID.len()).position(is_hybrid_id) {
                // The id's last digit becomes another digit.
                chunk[start + HYBRID.len() - 1] ^= 1;
            }
            to_listener.write_all(chunk)?;
        }
        to_listener.shutdown(Shutdown::Write)
    });
    address.replace(&format!("/tcp/{port}/"), &format!("/tcp/{proxy_port}/"))
}

/// A WebSocket client XORs what it sends with a mask of four bytes. On TCP the mask is zero.
fn is_hybrid_id(bytes: &[u8]) -> bool {
    let pairs = bytes.iter().zip(HYBRID.bytes());
    let mask: Vec<u8> = pairs.map(|(sent, plain)| sent ^ plain).collect();
    mask.chunks(4).all(|chunk| mask.starts_with(chunk))
}
