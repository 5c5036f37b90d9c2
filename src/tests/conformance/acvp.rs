//! Layer 1: NIST's ACVP cases for ML-KEM-768.

use std::{env, path::Path};

use serde_json::Value;

use super::{Layer, SHARED, encapsulate, hexes, kem_keypair, verdict};
use crate::crypto::kem::{KemKeypair, KemPublicKey};

const FILES: [&str; 2] = [
    "ML-KEM-keyGen-FIPS203/internalProjection.json",
    "ML-KEM-encapDecap-FIPS203/internalProjection.json",
];

#[test]
#[ignore = "set ACVP_DIR to gen-val/json-files of github.com/usnistgov/ACVP-Server at v1.1.0.40"]
fn nist_acvp() {
    Layer::run("acvp", |layer| {
        let cases = FILES.map(|name| cases(layer, name, "ML-KEM-768")).concat();
        cases
            .iter()
            .for_each(|(function, case)| check(layer, function, case));
        assert_eq!(cases.len(), 80, "ACVP 1.1.0.40 has 80 cases for ML-KEM-768");
    });
}

/// The cases for one parameter set in a file under `ACVP_DIR`, each with its function.
pub(super) fn cases(layer: &mut Layer, name: &str, parameter_set: &str) -> Vec<(String, Value)> {
    let directory = env::var_os("ACVP_DIR").expect("ACVP_DIR is not set");
    let file = layer.read_input(name, &Path::new(&directory).join(name));
    let file: Value = serde_json::from_slice(&file).expect(name);
    let groups = file["testGroups"].as_array().expect(name).iter();
    let mut cases = Vec::new();
    for group in groups.filter(|group| group["parameterSet"] == parameter_set) {
        let function = group["function"].as_str().unwrap_or("keyGen");
        let tests = group["tests"].as_array().expect(name).iter();
        cases.extend(tests.map(|case| (function.into(), case.clone())));
    }
    cases
}

fn check(layer: &mut Layer, function: &str, case: &Value) {
    let id = format!("{function}/{}", case["tcId"]);
    let field = |name| hex::decode(case[name].as_str().expect(name)).expect(name);
    let import = || KemKeypair::from_expanded(&field("dk").try_into().unwrap());
    let expected_verdict = || verdict(case["testPassed"].as_bool().unwrap());

    match function {
        "keyGen" => layer.check(SHARED, id, hexes([field("ek"), field("dk")]), || {
            let keypair = kem_keypair(&[field("d"), field("z")].concat());
            hexes([keypair.public().to_vec(), keypair.to_expanded()])
        }),
        "encapsulation" => layer.check(SHARED, id, hexes([field("c"), field("k")]), || {
            encapsulate(&field("ek").try_into().unwrap(), &field("m"))
        }),
        "decapsulation" => layer.check(SHARED, id, hexes([field("k")]), || {
            hexes([import()
                .unwrap()
                .decapsulate(&field("c").try_into().unwrap())])
        }),
        "decapsulationKeyCheck" => {
            layer.check(SHARED, id, expected_verdict(), || {
                verdict(import().is_some())
            });
        }
        "encapsulationKeyCheck" => match field("ek").try_into() {
            Ok(key) => layer.check(SHARED, id, expected_verdict(), || {
                verdict(KemPublicKey::parse(&key).is_ok())
            }),
            Err(_) => {
                let why =
                    "the key does not have 1184 bytes, and message A has no length field for it";
                layer.cannot_be_given(SHARED, &id, &expected_verdict(), why);
            }
        },
        unknown => panic!("unknown ACVP function {unknown}"),
    }
}
