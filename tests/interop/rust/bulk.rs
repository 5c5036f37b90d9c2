//! 10 MiB of random bytes each way.

use futures::{AsyncReadExt, AsyncWriteExt};
use libp2p::{Stream, StreamProtocol};
use sha2::{Digest, Sha256};

use crate::Fallible;

pub const ID: StreamProtocol = StreamProtocol::new("/interop-bulk/1.0.0");
const LEN: usize = 10 << 20;

pub async fn send(stream: &mut Stream) -> Fallible<()> {
    let mut data = vec![0; LEN];
    getrandom::fill(&mut data).map_err(|error| error.to_string())?;
    stream.write_all(&data).await?;
    stream.flush().await?;
    println!("SENT {}", summary(&data));
    Ok(())
}

pub async fn receive(stream: &mut Stream) -> Fallible<()> {
    let mut data = vec![0; LEN];
    stream.read_exact(&mut data).await?;
    println!("RECV {}", summary(&data));
    Ok(())
}

fn summary(data: &[u8]) -> String {
    format!("{} {}", data.len(), hex::encode(Sha256::digest(data)))
}
