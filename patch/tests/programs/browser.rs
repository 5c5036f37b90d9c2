//! Built by `.ci/steps/patch-wasm`. Uses the two transports that depend on libp2p-noise directly.

use libp2p::{identity::Keypair, noise, webrtc_websys as webrtc, webtransport_websys as web};

pub fn transports(
    identity: &Keypair,
) -> Result<(webrtc::Transport, web::Transport), noise::ConfigureError> {
    noise::configure(|config| config)?;
    Ok((
        webrtc::Transport::new(webrtc::Config::new(identity)),
        web::Transport::new(web::Config::new(identity)),
    ))
}
