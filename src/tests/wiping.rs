//! No secret of a connection is left anywhere on the heap, in use or freed, Rust's or AWS-LC's.
//!
//! A second process makes a hybrid, co-signed connection from known seeds, drops it, and writes
//! out its whole heap. This process works the secrets out, and looks for them there.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::{
    collections::HashMap,
    env,
    fs::{self, File},
    hint::black_box,
    io::{Read, Write},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    process::Command,
};

use futures::{AsyncReadExt, AsyncWriteExt, future::join};
use libp2p_core::Endpoint;
use libp2p_identity::Keypair;

use super::support::{exchange::dh_keypair, pipe::pipe, task::run};
use crate::{
    Config, MlDsaKey, Protocol,
    crypto::{
        Backend, DhKeypair, FixedEntropy, Secret, SelectedBackend,
        hash::sha256,
        kem::{KemKeypair, KemPublicKey},
    },
    noise::HYBRID_ID,
    upgrade::upgrade,
};

const DUMP_VARIABLE: &str = "WIPING_TEST_DUMP";
const ROLES: [&str; 2] = ["dialer", "listener"];

/// Made on the stack when it is needed, so that the test itself puts nothing on the heap.
fn seed(role: &str, name: &str) -> [u8; 32] {
    sha256(&[role.as_bytes(), name.as_bytes()])
}

#[inline(never)]
fn config(role: &str) -> Config {
    let identity = Keypair::ed25519_from_bytes(seed(role, "identity")).unwrap();
    let config = Config::from_entropy(&identity, &mut FixedEntropy(&seed(role, "static")));
    let key = MlDsaKey::from_seed(&seed(role, "ml-dsa")).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, key.to_pkcs8_pem()).unwrap();
    let key = MlDsaKey::load(&file).unwrap();
    config.unwrap().with_ml_dsa_key(key)
}

#[inline(never)]
fn entropy(role: &str) -> [[u8; 32]; 3] {
    ["ephemeral", "kem 1", "kem 2"].map(|name| seed(role, name))
}

/// Boxing a value copies its padding, and with it whatever lay on the stack. This clears the
/// copies that making the seeds has left there.
#[inline(never)]
fn clear_stack() {
    black_box(&mut [0_u8; 1 << 19]);
}

#[inline(never)]
fn connect_and_drop(configs: [Config; 2], entropy: &[[[u8; 32]; 3]; 2]) {
    let start = |place: usize, role, socket| {
        let entropy = FixedEntropy(entropy[place].as_flattened());
        Box::pin(upgrade(
            configs[place].clone(),
            socket,
            role,
            HYBRID_ID,
            entropy,
        ))
    };
    let (a, b) = pipe();
    let (dialer, listener) = run(join(
        start(0, Endpoint::Dialer, a),
        start(1, Endpoint::Listener, b),
    ));
    let [mut dialer, mut listener] = [dialer, listener].map(|end| Box::new(end.unwrap().1));
    assert!(dialer.security().fingerprint().is_some());
    run(dialer.write_all(b"hello"))
        .and(run(dialer.flush()))
        .unwrap();
    run(listener.read_exact(&mut [0; 5])).unwrap();
}

fn dump_heap(mut out: File) {
    let mut buffer = [0; 1 << 16];
    let mut length = 0;
    let mut maps = File::open("/proc/self/maps").unwrap();
    while let count @ 1.. = maps.read(&mut buffer[length..]).unwrap() {
        length += count;
    }
    let mut lines = str::from_utf8(&buffer[..length]).unwrap().lines();
    let mut bounds = lines
        .find(|line| line.ends_with("[heap]"))
        .unwrap()
        .split(['-', ' ']);
    let [start, end] = [(); 2].map(|()| u64::from_str_radix(bounds.next().unwrap(), 16).unwrap());
    let memory = File::open("/proc/self/mem").unwrap();
    for address in (start..end).step_by(4096) {
        memory.read_exact_at(&mut buffer[..4096], address).unwrap();
        out.write_all(&buffer[..4096]).unwrap();
    }
}

/// A library whose `free` does nothing, so that no later allocation covers a secret up.
fn free_that_keeps(folder: &Path) -> PathBuf {
    let source = folder.join("keep.c");
    let library = folder.join("keep.so");
    fs::write(&source, "void free(void *memory) {}").unwrap();
    let mut compiler = Command::new("cc");
    compiler
        .args(["-shared", "-fPIC", "-o"])
        .args([&library, &source]);
    assert!(compiler.status().unwrap().success());
    library
}

fn secrets() -> Vec<(String, Vec<u8>)> {
    let mut secrets = Vec::new();
    let mut add = |name: &str, bytes: &[u8]| secrets.push((name.to_owned(), bytes.to_vec()));
    for role in ROLES {
        for name in [
            "identity",
            "static",
            "ephemeral",
            "kem 1",
            "kem 2",
            "ml-dsa",
        ] {
            add(&format!("{role} {name}"), &seed(role, name));
        }
        let pem = MlDsaKey::from_seed(&seed(role, "ml-dsa"))
            .unwrap()
            .to_pkcs8_pem();
        add("the seed in the key file", &pem.as_bytes()[60..92]);
        let key = ml_dsa::SigningKey::<ml_dsa::MlDsa65>::from_seed(&seed(role, "ml-dsa").into());
        #[expect(deprecated, reason = "it is the one way to the key's parts")]
        let expanded = key.expanded_key().to_expanded();
        add("ML-DSA's K", &expanded[32..64]);
        add("ML-DSA's s1", &expanded[128..160]);
    }

    let kem_seed = [seed("dialer", "kem 1"), seed("dialer", "kem 2")];
    let kem = KemKeypair::generate(&mut FixedEntropy(kem_seed.as_flattened())).unwrap();
    let kem = KemPublicKey::parse(&kem.public()).unwrap();
    let (_, kem_secret) = kem
        .encapsulate(&mut FixedEntropy(&seed("listener", "kem 1")))
        .unwrap();
    let dh = |dialers, listeners| {
        let [a, b] = [seed("dialer", dialers), seed("listener", listeners)]
            .map(dh_keypair::<SelectedBackend>);
        a.agree(b.public()).unwrap().to_vec()
    };
    let inputs = [
        ("ee", dh("ephemeral", "ephemeral")),
        ("ekem1", kem_secret.to_vec()),
        ("es", dh("ephemeral", "static")),
        ("se", dh("static", "ephemeral")),
        ("the split", Vec::new()),
    ];
    let mut chaining_key = Secret::new(sha256(&[Protocol::Hybrid.noise_name().as_bytes()]));
    for (token, input) in inputs {
        let (next, key) = SelectedBackend::hkdf(&chaining_key, &input).unwrap();
        add(&format!("the input of {token}"), &input);
        add(&format!("the first output of {token}"), &*next);
        add(&format!("the second output of {token}"), &*key);
        chaining_key = next;
    }
    secrets
}

#[test]
fn no_secret_of_a_dropped_connection_is_left_on_the_heap() {
    if let Some(path) = env::var_os(DUMP_VARIABLE) {
        let out = File::create(path).unwrap();
        let canary = black_box(Box::new(seed("the test's", "canary")));
        let configs = ROLES.map(config);
        let entropy = ROLES.map(entropy);
        clear_stack();
        connect_and_drop(configs, &entropy);
        drop(canary);
        return dump_heap(out);
    }

    let scratch = tempfile::tempdir().unwrap();
    let dump = scratch.path().join("heap");
    // One arena that is never trimmed, and no separate mappings: the heap is one range.
    let one_heap =
        "glibc.malloc.arena_max=1:glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold=0x40000000";
    let child = Command::new(env::current_exe().unwrap())
        .arg("wiping::no_secret_of_a_dropped_connection")
        .env(DUMP_VARIABLE, &dump)
        .env("LD_PRELOAD", free_that_keeps(scratch.path()))
        .env("GLIBC_TUNABLES", one_heap)
        .output()
        .unwrap();
    assert!(child.status.success(), "{child:?}");

    // In pieces, since X25519 clamps its keys, and half a secret is too much as well.
    let mut secrets = secrets();
    secrets.push(("the canary".into(), seed("the test's", "canary").into()));
    let pieces = secrets
        .iter()
        .flat_map(|(name, bytes)| bytes.windows(12).map(move |piece| (piece, name)));
    let pieces: HashMap<_, _> = pieces.collect();
    let heap = fs::read(&dump).unwrap();
    let mut found: Vec<_> = heap
        .windows(12)
        .filter_map(|piece| pieces.get(piece).copied())
        .collect();
    found.dedup();
    assert_eq!(
        found,
        ["the canary"],
        "it alone was freed unwiped on purpose"
    );
}
