//! Layer 6: the committed vectors, which pin the wire across releases.

use futures::{AsyncReadExt, AsyncWriteExt};
use libp2p_core::{Endpoint, UpgradeInfo};
use libp2p_identity::Keypair;

use super::{Layer, Named, hexes};
use crate::{
    Config, DowngradeCheck, Error, Policy, Protocol,
    crypto::{FixedEntropy, SelectedBackend},
    noise::{CLASSICAL_ID, Claim, HYBRID_ID},
    payload::{VerifiedPeer, protocol_list::Passed},
    security::Negotiated,
    tests::{
        support::{
            exchange::{exchange, honest, open, seal},
            on_both_backends,
            pipe::{framed, socket_with},
            spy::split_keys,
            task::run,
        },
        vectors::{
            CLASSICAL_FILE, CO_SIGNED_FILE, HYBRID_FILE, UNSIGNED_FILE, path,
            schema::{File, Identity, Sender, Vector},
        },
    },
    upgrade::upgrade,
};

const ROLES: [(Sender, &str); 2] = [
    (Sender::Initiator, "initiator"),
    (Sender::Responder, "responder"),
];

#[test]
fn replay() {
    Layer::run("replay", |layer| {
        for name in [HYBRID_FILE, CLASSICAL_FILE, UNSIGNED_FILE, CO_SIGNED_FILE] {
            let file: File = serde_json::from_slice(&layer.read_input(name, &path(name))).unwrap();
            for vector in &file.vectors {
                for (role, (_, role_name)) in ROLES.iter().enumerate() {
                    let id = format!("{name}/{}/{role_name}", vector.vector_index);
                    on_both_backends!(through_the_core(layer, &id, file.protocol(), vector, role));
                    let Some(own) = [&vector.identity_i, &vector.identity_r][role] else {
                        continue;
                    };
                    // A node signs no list, and its own co-signature is random.
                    if !own.security_protocols.is_empty() {
                        read_the_peers_list(layer, &id, vector, role, &own.security_protocols);
                    } else if own.fingerprint.is_none() {
                        through_the_upgrade(layer, &id, file.protocol(), vector, role);
                    }
                }
            }
        }
    });
}

/// The role reads the recorded messages, and must write the recorded ones.
fn through_the_core<B: Named>(
    layer: &mut Layer,
    id: &str,
    protocol: Protocol,
    vector: &Vector,
    role: usize,
) {
    let inputs = vector.inputs(protocol);
    let recorded = vector.messages();
    let mut expected: Vec<_> = recorded.iter().skip(role).step_by(2).cloned().collect();
    let mut keys = [vector.cs1_k.0.clone(), vector.cs2_k.0.clone()];
    keys.rotate_left(role);
    expected.extend([
        inputs.payloads[role + 1].clone(),
        vector.handshake_hash.0.clone(),
    ]);
    expected.extend(keys);
    expected.extend(
        vector
            .transport
            .iter()
            .map(|frame| match frame.sender == ROLES[role].0 {
                true => frame.ciphertext.0.clone(),
                false => frame.plaintext.0.clone(),
            }),
    );

    layer.check(B::NAME, id, hexes(expected), || {
        let done =
            exchange::<B, B>(&inputs, |i, message| message.clone_from(&recorded[i])).unwrap();
        let session = &mut [done.initiator, done.responder][role];
        let mut actual: Vec<_> = done.messages.into_iter().skip(role).step_by(2).collect();
        actual.extend([done.received[role].payload.clone(), session.hash.to_vec()]);
        actual.extend(
            split_keys::<B>(&inputs)[role]
                .iter()
                .map(|key| key.to_vec()),
        );
        actual.extend(
            vector
                .transport
                .iter()
                .map(|frame| match frame.sender == ROLES[role].0 {
                    true => seal(&mut session.send, &frame.plaintext.0),
                    false => open(&mut session.receive, &frame.ciphertext.0).unwrap(),
                }),
        );
        hexes(actual)
    });
}

/// The role verifies the recorded payload, and must find a downgrade where the vector has one.
fn read_the_peers_list(layer: &mut Layer, id: &str, vector: &Vector, role: usize, own: &[String]) {
    let offered: Vec<&str> = own.iter().map(|id| &*id.clone().leak()).collect();
    let negotiated = Negotiated::new([Endpoint::Dialer, Endpoint::Listener][role], CLASSICAL_ID);
    let expected = vector.downgrade.unwrap().to_string();
    layer.check(
        SelectedBackend::NAME,
        format!("{id}/list"),
        expected,
        || {
            let done = honest::<SelectedBackend>(&vector.inputs(Protocol::Classical));
            let received = &done.received[role];
            let claim = Claim {
                static_key: received.static_key,
                payload: &received.payload,
                payload_hash: received.payload_hash,
            };
            let (peer, extensions) = VerifiedPeer::verify(&claim, &Default::default()).unwrap();
            let passed = DowngradeCheck::Warn.apply(&peer, &extensions, &offered, negotiated);
            matches!(passed.unwrap(), Passed::Downgraded(_)).to_string()
        },
    );
}

/// The same from a `Config` to the socket: framing, signatures, the downgrade check and the stream.
fn through_the_upgrade(
    layer: &mut Layer,
    id: &str,
    protocol: Protocol,
    vector: &Vector,
    role: usize,
) {
    let inputs = vector.inputs(protocol);
    let identities = [&vector.identity_i, &vector.identity_r].map(|i| i.as_ref().unwrap());
    let config =
        config_of(identities[role], &inputs.static_secrets[role]).with_prologue(inputs.prologue);
    let wire = |role: usize| {
        let frames = vector
            .transport
            .iter()
            .filter(|frame| frame.sender == ROLES[role].0);
        let handshake = vector.messages().into_iter().skip(role).step_by(2);
        let bodies = handshake.chain(frames.map(|frame| frame.ciphertext.0.clone()));
        bodies.flat_map(|body| framed(&body)).collect::<Vec<_>>()
    };
    let start = |config| {
        let (socket, control) = socket_with(&wire(1 - role));
        let endpoint = [Endpoint::Dialer, Endpoint::Listener][role];
        let id = if protocol == Protocol::Hybrid {
            HYBRID_ID
        } else {
            CLASSICAL_ID
        };
        (
            run(upgrade(
                config,
                socket,
                endpoint,
                id,
                FixedEntropy(&inputs.entropy[role]),
            )),
            control,
        )
    };

    let downgrade = vector.downgrade == Some(true);
    let expected = format!(
        "{} {:?} {downgrade} {}",
        identities[1 - role].peer_id,
        identities[1 - role].fingerprint,
        hexes([wire(role)])
    );
    layer.check(
        SelectedBackend::NAME,
        format!("{id}/upgrade"),
        expected,
        || {
            let (mut result, mut socket) = start(config.clone());
            let downgrade = matches!(result, Err(Error::Downgrade { .. }));
            if downgrade {
                (result, socket) = start(config.with_downgrade_check(DowngradeCheck::Warn));
            }
            let (peer, mut stream) = result.unwrap();
            for frame in &vector.transport {
                if frame.sender == ROLES[role].0 {
                    run(stream.write_all(&frame.plaintext.0)).unwrap();
                    run(stream.flush()).unwrap();
                } else {
                    let mut received = vec![0; frame.plaintext.0.len()];
                    run(stream.read_exact(&mut received)).unwrap();
                    assert_eq!(received, frame.plaintext.0);
                }
            }
            let fingerprint = stream.security().fingerprint().map(|key| key.to_string());
            format!(
                "{peer} {fingerprint:?} {downgrade} {}",
                hexes([&socket.get().sent])
            )
        },
    );
}

/// The config that has this identity and static key, and sends this list.
fn config_of(identity: &Identity, static_secret: &[u8; 32]) -> Config {
    let keypair = Keypair::ed25519_from_bytes(identity.ed25519_seed.array()).unwrap();
    let config = Config::from_entropy(&keypair, &mut FixedEntropy(static_secret)).unwrap();
    let list = &identity.unsigned_protocols;
    if list.is_empty() {
        return config.with_downgrade_check(DowngradeCheck::Off);
    }
    let aliases = list.iter().filter(|id| *id != CLASSICAL_ID);
    let config = aliases.fold(config, |config, id| {
        config.with_hybrid_alias(id.clone().leak())
    });
    [
        Policy::PreferHybrid,
        Policy::AcceptHybrid,
        Policy::ClassicalOnly,
    ]
    .map(|policy| config.clone().with_policy(policy))
    .into_iter()
    .find(|config| config.protocol_info().eq(list))
    .expect("a policy gives this list")
}
