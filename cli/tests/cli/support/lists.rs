//! Signed lists, made from `spec/signed-list.md` and not by the tool.

use data_encoding::HEXLOWER;
use libp2p_noise_hfs::{KnownPeers, internal::ListSignature};

use super::{
    swarms::key,
    tool::{Ended, Scratch, run},
};

pub const NETWORK: &str = "consortium";

pub struct List {
    pub network: &'static str,
    pub serial: u64,
    /// As text, and in seconds since 1970.
    pub expires: (&'static str, u64),
    pub rules: String,
}

impl List {
    pub fn new(serial: u64, rules: &str) -> Self {
        Self {
            network: NETWORK,
            serial,
            expires: ("9999-12-31T23:59:59Z", 253_402_300_799),
            rules: rules.into(),
        }
    }

    pub fn expired(mut self) -> Self {
        self.expires = ("2020-01-01T00:00:00Z", 1_577_836_800);
        self
    }

    pub fn of_network(mut self, network: &'static str) -> Self {
        self.network = network;
        self
    }

    /// The text of the file, with a signature by the key of each seed.
    pub fn signed_by(&self, seeds: &[u8]) -> String {
        let digest = self.rules.parse::<KnownPeers>().unwrap().digest();
        let (expires, expires_seconds) = self.expires;
        let mut text = format!(
            "# noise-hfs-list v1 network={} serial={} expires={expires} digest={digest}\n{}",
            self.network, self.serial, self.rules
        );
        let message = [
            &[self.network.len() as u8],
            self.network.as_bytes(),
            &self.serial.to_be_bytes(),
            &expires_seconds.to_be_bytes(),
            &HEXLOWER.decode(digest.to_string().as_bytes()).unwrap(),
        ]
        .concat();
        for seed in seeds {
            let signature = ListSignature::new(&key(*seed), &message).unwrap();
            let hex = HEXLOWER.encode(&signature.to_bytes());
            text += &format!("# noise-hfs-signature v1 {hex}\n");
        }
        text
    }
}

/// What `accept` makes of a list that only named signers have signed.
pub fn installed(list: &str) -> String {
    let has = |marker| move |line: &&str| line.starts_with(marker);
    let lines = || list.split_inclusive('\n');
    let rules = list.parse::<KnownPeers>().unwrap().to_string();
    let mut rules: Vec<&str> = rules.split_inclusive('\n').collect();
    // The text of the rules always has a `*` line, which a list need not have.
    rules.retain(|rule| !rule.starts_with('*') || list.contains("\n* "));
    rules.sort_unstable();
    let header = lines().filter(has("# noise-hfs-list"));
    let signatures = lines().filter(has("# noise-hfs-signature"));
    let end = "# noise-hfs-end # To deny a peer on this node alone, add a line below.\n";
    header.chain(rules).chain(signatures).chain([end]).collect()
}

/// The options of `accept` for the keys of the seeds 1, 2 and 3, two of which must sign.
pub fn two_of_three() -> Vec<String> {
    let mut options = vec![format!("--network={NETWORK}"), "--threshold=2".into()];
    options.push("--signer".into());
    options.extend([1, 2, 3].map(|seed| key(seed).fingerprint().to_string()));
    options
}

pub async fn accept(live: &Scratch, new: impl AsRef<[u8]>) -> Ended {
    accept_with(live, new, &two_of_three()).await
}

pub async fn accept_with(live: &Scratch, new: impl AsRef<[u8]>, options: &[String]) -> Ended {
    let new = Scratch::with(new);
    let mut args = vec!["accept", live.path(), new.path()];
    args.extend(options.iter().map(String::as_str));
    run(&args).await
}

/// Runs `sign` with the key of `seed`.
pub async fn sign(file: &Scratch, seed: u8, options: &[&str]) -> Ended {
    let key_file = Scratch::with(key(seed).to_pkcs8_pem());
    let args = [
        "sign",
        file.path(),
        "--key",
        key_file.path(),
        "--network",
        NETWORK,
    ];
    run(&[&args, options].concat()).await
}
