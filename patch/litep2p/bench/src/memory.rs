//! The memory of an idle connection, as Linux counts it. Each measurement has a process of its
//! own, so that no arm reuses the memory that another has freed.

use std::{env, fs, process::Command, time::Duration};

use crate::{
    interleave::compare as compare_arms,
    new_runtime,
    node::{Build, Node, connect},
};

pub const CHILD_FLAG: &str = "--memory-of";

/// The number of dialing nodes, and also the number of nodes that each of them dials.
const NODES_PER_SIDE: usize = 16;

/// The fields of `/proc/self/status` that are measured, and their meanings.
const FIELDS: [(&str, &str); 2] = [("RssAnon:", "resident"), ("VmData:", "allocated")];

pub fn compare() {
    for (index, (_, meaning)) in FIELDS.into_iter().enumerate() {
        compare_arms(
            &format!("Whole nodes, one end of an idle connection: KiB {meaning}"),
            1,
            &[
                ("stock", &|| measure_in_child("stock")[index]),
                ("patched", &|| measure_in_child("patched")[index]),
            ],
        );
    }
}

fn measure_in_child(build: &str) -> Vec<f64> {
    let child = Command::new(env::current_exe().unwrap())
        .args([CHILD_FLAG, build])
        .output()
        .unwrap();
    assert!(child.status.success(), "{child:?}");
    let printed = String::from_utf8(child.stdout).unwrap();
    printed.lines().map(|line| line.parse().unwrap()).collect()
}

/// Prints how much each field grows for one end of a connection.
pub fn measure_in_this_process(build: &str) {
    let build = match build {
        "stock" => Build::Stock,
        "patched" => Build::Patched,
        other => panic!("unknown build {other}"),
    };
    new_runtime().block_on(async {
        let mut dialers = start_nodes(build);
        let mut listeners = start_nodes(build);
        let before = kibibytes_when_idle().await;
        for dialer in &mut dialers {
            for listener in &mut listeners {
                let address = listener.address();
                connect(&mut **dialer, &mut **listener, &address).await;
            }
        }
        let after = kibibytes_when_idle().await;

        let connection_ends = 2 * dialers.len() * listeners.len();
        for (before, after) in before.into_iter().zip(after) {
            println!("{}", (after - before) / connection_ends as f64);
        }
    });
}

fn start_nodes(build: Build) -> Vec<Box<dyn Node>> {
    (0..NODES_PER_SIDE).map(|_| build.start_node()).collect()
}

async fn kibibytes_when_idle() -> [f64; 2] {
    tokio::time::sleep(Duration::from_millis(200)).await;
    let status = fs::read_to_string("/proc/self/status").unwrap();
    FIELDS.map(|(field, _)| {
        let value = status.lines().find_map(|line| line.strip_prefix(field));
        value
            .unwrap()
            .trim_end_matches("kB")
            .trim()
            .parse()
            .unwrap()
    })
}
