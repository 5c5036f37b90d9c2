//! What `pin`, `revoke`, `sign` and `accept` have in common: how they replace a file.

use std::{
    fs::{self, File},
    os::unix::fs::PermissionsExt,
};

use libp2p::PeerId;

use crate::support::{
    assert_has,
    lists::{List, two_of_three},
    swarms::{Node, key},
    tool::{Scratch, TOOL, run, start},
};

const RULES: &str = "* hybrid\n";

/// The arguments of each command that changes `file`, and the files that those name.
async fn commands(file: &Scratch) -> (Vec<Vec<String>>, [Scratch; 2]) {
    let address = Node::hybrid().serve().await.address;
    let peer = PeerId::random().to_string();
    let key_file = Scratch::with(key(1).to_pkcs8_pem());
    let list = Scratch::with(List::new(1, "* deny\n").signed_by(&[1, 2]));
    let owned = |args: &[&str]| -> Vec<String> { args.iter().map(|arg| arg.to_string()).collect() };
    let commands = vec![
        [owned(&["accept", file.path(), list.path()]), two_of_three()].concat(),
        owned(&["pin", file.path(), &address]),
        owned(&["revoke", file.path(), &peer]),
        owned(&["sign", file.path(), "--key", key_file.path(), "--network=n"]),
    ];
    (commands, [key_file, list])
}

fn borrowed(args: &[String]) -> Vec<&str> {
    args.iter().map(String::as_str).collect()
}

#[tokio::test]
async fn a_wait_for_the_lock_is_announced_and_ctrl_c_ends_it() {
    let file = Scratch::with(RULES);
    let lock = File::open(file.folder()).unwrap();
    lock.lock().unwrap();
    let (commands, _files) = commands(&file).await;
    for args in commands {
        let mut running = start(TOOL, &borrowed(&args));
        assert_has(
            &running.next_note().await,
            "waiting for another program's lock",
        );
        running.interrupt().await;
        assert_has(&running.end().await.expect(130).stderr, "not changed");
        assert_eq!(file.text(), RULES);
        assert_eq!(fs::read_dir(file.folder()).unwrap().count(), 1);
    }
}

#[tokio::test]
async fn a_second_hard_link_gets_a_warning() {
    let file = Scratch::new();
    let (commands, _files) = commands(&file).await;
    for args in commands {
        file.write(RULES);
        let link = file.folder().join(&args[0]);
        fs::hard_link(file.path(), &link).unwrap();
        assert_has(
            &run(&borrowed(&args)).await.expect(0).stderr,
            "another hard link",
        );
        assert_eq!(fs::read_to_string(link).unwrap(), RULES);
    }
}

#[cfg(target_os = "linux")]
mod linux {
    use super::*;

    const ACL: &str = "system.posix_acl_access";

    /// `user::rw- user:1:rw- group::--- mask::rw- other::---`, as Linux stores it.
    fn acl() -> Vec<u8> {
        const NO_ID: u32 = u32::MAX;
        let entries: [(u16, u16, u32); 5] = [
            (0x01, 6, NO_ID),
            (0x02, 6, 1),
            (0x04, 0, NO_ID),
            (0x10, 6, NO_ID),
            (0x20, 0, NO_ID),
        ];
        let mut bytes = 2_u32.to_le_bytes().to_vec();
        for (tag, permissions, id) in entries {
            bytes.extend(tag.to_le_bytes());
            bytes.extend(permissions.to_le_bytes());
            bytes.extend(id.to_le_bytes());
        }
        bytes
    }

    #[tokio::test]
    async fn the_acl_and_the_other_extended_attributes_stay() {
        let file = Scratch::with(RULES);
        xattr::set(file.path(), "user.owner", b"ops").unwrap();
        xattr::set(file.path(), ACL, &acl()).unwrap();
        let (commands, _files) = commands(&file).await;
        for args in commands {
            file.write(RULES);
            run(&borrowed(&args)).await.expect(0);
            assert_ne!(file.text(), RULES);
            assert_eq!(
                xattr::get(file.path(), "user.owner").unwrap().unwrap(),
                b"ops"
            );
            assert_eq!(xattr::get(file.path(), ACL).unwrap(), Some(acl()));
        }
    }

    #[tokio::test]
    async fn a_file_with_no_acl_inherits_none_from_its_folder() {
        let file = Scratch::with(RULES);
        fs::set_permissions(file.path(), PermissionsExt::from_mode(0o640)).unwrap();
        xattr::set(file.folder(), "system.posix_acl_default", &acl()).unwrap();
        run(&["revoke", file.path(), &PeerId::random().to_string()])
            .await
            .expect(0);
        assert_eq!(xattr::get(file.path(), ACL).unwrap(), None);
        assert_eq!(
            fs::metadata(file.path()).unwrap().permissions().mode() & 0o777,
            0o640
        );
    }

    /// The mount exists only in a namespace of its own.
    #[tokio::test]
    #[ignore = "needs a mount namespace, which many containers forbid"]
    async fn a_file_that_is_mounted_alone_gets_the_remedy() {
        let in_namespace = ["--map-root-user", "--mount", "sh", "-c"];
        let trial = start("unshare", &[&in_namespace[..], &["true"]].concat())
            .end()
            .await;
        assert_eq!(
            trial.status, 0,
            "no mount namespace is allowed here: {}",
            trial.stderr
        );
        let outside = Scratch::with(RULES);
        let file = Scratch::with("");
        let script = r#"mount --bind "$0" "$1" && shift && exec "$@""#;
        let (commands, _files) = commands(&file).await;
        for args in commands {
            let mounting = [script, outside.path(), file.path(), TOOL];
            let args = [&in_namespace[..], &mounting, &borrowed(&args)].concat();
            let ended = start("unshare", &args).end().await.expect(2);
            assert_has(&ended.stderr, "mount its folder");
            assert_eq!(outside.text(), RULES);
            assert_eq!(fs::read_dir(file.folder()).unwrap().count(), 1);
        }
    }
}
