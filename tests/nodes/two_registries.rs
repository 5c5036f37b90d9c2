//! libp2p 0.56 has prometheus-client 0.23 and this crate has 0.25, so a node has two registries.

use libp2p_noise_hfs::Metrics;

#[test]
fn one_response_holds_both() -> std::fmt::Result {
    let mut of_libp2p = libp2p::metrics::Registry::default();
    libp2p::metrics::Metrics::new(&mut of_libp2p);
    let mut of_noise = prometheus_client::registry::Registry::default();
    Metrics::new(&mut of_noise);

    let mut body = String::new();
    prometheus_client_0_23::encoding::text::encode_registry(&mut body, &of_libp2p)?;
    prometheus_client::encoding::text::encode(&mut body, &of_noise)?;

    assert!(
        body.contains("\nlibp2p_swarm_dial_attempt_total 0\n"),
        "{body}"
    );
    assert!(body.contains("\nlibp2p_noise_hfs_connections{protocol=\"other\""));
    assert_eq!(body.split_once("# EOF").map(|(_, after)| after), Some("\n"));
    Ok(())
}
