//! How `pin` treats the file.

use std::fs;

use futures::future::join_all;
use libp2p::PeerId;
use libp2p_noise_hfs::KnownPeers;

use crate::support::{
    assert_has,
    swarms::{Node, key},
    tool::{Scratch, pin},
};

#[tokio::test]
async fn every_other_byte_stays_however_the_file_was_saved() {
    let [a, b, c] = [
        Node::keyed(1).serve().await,
        Node::keyed(2).serve().await,
        Node::hybrid().serve().await,
    ];
    let [key_a, key_b] = [1, 2].map(|seed| key(seed).fingerprint().to_string());
    let other = PeerId::random();
    let with = |rule: &str| {
        format!(
            "# Zürich\n\n\t/dns4/any.test/tcp/1/p2p/{0}  {rule}# any time\n{other} any\n{0} {rule}\n{1} hybrid  # last",
            a.id, b.id
        )
    };
    let before = with("ANY");
    let after = format!(
        "{}\n{} {key_b}  # {}\n{} hybrid  # {}\n",
        with(&key_a),
        b.id,
        b.address,
        c.id,
        c.address
    );
    fn marked(text: &str) -> String {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
    }
    let ways: [fn(&str) -> Vec<u8>; 6] = [
        |text| text.into(),
        |text| text.replace('\n', "\r").into(),
        |text| marked(text).into(),
        |text| {
            marked(text)
                .encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect()
        },
        |text| {
            marked(text)
                .encode_utf16()
                .flat_map(u16::to_be_bytes)
                .collect()
        },
        // Latin-1.
        |text| text.chars().map(|c| c as u8).collect(),
    ];
    for save in ways {
        let file = Scratch::with(save(&before));
        for summary in ["1 added, 2 tightened", "3 unchanged"] {
            let ended = pin(&file, &[&a.address, &b.address, &c.address]).await;
            assert_has(&ended.expect(0).stdout, summary);
            assert_eq!(fs::read(file.path()).unwrap(), save(&after));
        }
    }
}

#[tokio::test]
async fn a_peers_new_key_stands_below_its_old_line() {
    let [a, b] = [Node::keyed(1).serve().await, Node::keyed(2).serve().await];
    let new = Node::hybrid().serve().await;
    let [key_a, key_b] = [1, 2].map(|seed| key(seed).fingerprint());
    let cid_a = multibase::encode(
        multibase::Base::Base36Lower,
        [&[1, 0x72], &a.id.to_bytes()[..]].concat(),
    );
    let file = Scratch::with(format!("{cid_a} hybrid\n* hybrid\n{} hybrid", b.id));
    pin(&file, &[&new.address, &b.address, &a.address])
        .await
        .expect(0);
    let expected = [
        format!("{cid_a} hybrid\n"),
        format!("{} {key_a}  # {}\n", a.id, a.address),
        "* hybrid\n".into(),
        format!("{} hybrid\n", b.id),
        format!("{} {key_b}  # {}\n", b.id, b.address),
        format!("{} hybrid  # {}\n", new.id, new.address),
    ];
    assert_eq!(file.text(), expected.concat());
}

#[tokio::test]
async fn pin_warns_of_peers_that_share_a_key() {
    let [a, b] = [Node::keyed(1).serve().await, Node::keyed(1).serve().await];
    let file = Scratch::with("# fleet\n");
    let ended = pin(&file, &[&a.address, &b.address]).await.expect(0);
    assert_has(
        &ended.stderr,
        "lines 2, 3: different peers have the same key",
    );
}

#[tokio::test]
async fn a_file_with_a_fault_or_with_no_room_is_left_alone() {
    let address = Node::hybrid().serve().await.address;
    let full = format!("{:1023}\n", "#").repeat(32 << 10);
    for (text, cause) in [
        ("* any\nnobody hybrid\n", "line 2: "),
        (&full, "larger than 32 MiB"),
    ] {
        let file = Scratch::with(text);
        let ended = pin(&file, &[&address]).await.expect(2);
        assert_has(&ended.stderr, cause);
        assert!(ended.stdout.is_empty() && file.text() == text);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn runs_at_once_lose_no_line() {
    let nodes = join_all((0..12).map(|_| Node::hybrid().serve())).await;
    // Long enough that the runs overlap while they read it.
    let lines = String::from_iter((0..2000).map(|_| format!("{} hybrid\n", PeerId::random())));
    for (file, count) in [(Scratch::new(), 12), (Scratch::with(lines), 2012)] {
        join_all(
            nodes
                .iter()
                .map(async |node| pin(&file, &[&node.address]).await.expect(0)),
        )
        .await;
        assert_eq!(file.text().parse::<KnownPeers>().unwrap().len(), count);
    }
}

#[cfg(unix)]
mod unix {
    use std::os::unix::fs::{MetadataExt, PermissionsExt, chown, symlink};

    use super::*;
    use crate::support::tool::{TOOL, run, start};

    #[tokio::test]
    async fn symlinks_are_followed_and_the_mode_and_the_owner_stay() {
        let [a, b] = [Node::hybrid().serve().await, Node::hybrid().serve().await];
        let folder = tempfile::tempdir().unwrap();
        let [link, middle, real] =
            ["link", "etc/link", "etc/real"].map(|name| folder.path().join(name));
        fs::create_dir(folder.path().join("etc")).unwrap();
        symlink("etc/link", &link)
            .and(symlink("real", &middle))
            .unwrap();
        let pin = async |address| run(&["pin", link.to_str().unwrap(), address]).await;
        pin(&a.address).await.expect(0);

        fs::set_permissions(&real, PermissionsExt::from_mode(0o440)).unwrap();
        // Only root may.
        let _ = chown(&real, Some(1), Some(1));
        let old = fs::metadata(&real).unwrap();
        pin(&b.address).await.expect(0);
        let new = fs::metadata(&real).unwrap();
        assert_eq!(
            (new.mode(), new.uid(), new.gid()),
            (old.mode(), old.uid(), old.gid())
        );
        assert_ne!(new.ino(), old.ino(), "it was written in place");
        assert!(link.is_symlink() && middle.is_symlink());
        let text = fs::read_to_string(&real).unwrap();
        assert_eq!(text.parse::<KnownPeers>().unwrap().len(), 2);

        fs::remove_file(&real)
            .and_then(|()| symlink("link", &real))
            .unwrap();
        assert_has(&pin(&a.address).await.expect(2).stderr, "form a loop");
    }

    #[tokio::test]
    async fn a_write_that_fails_or_is_killed_half_way_leaves_the_old_file() {
        let address = Node::hybrid().serve().await.address;
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("known_peers");
        let text = "* hybrid\n".repeat(500);
        fs::write(&file, &text).unwrap();
        let pin_after = async |set_up: &str| {
            let script = format!(r#"{set_up}; "$0" pin "$1" "$2"; exit $?"#);
            start(
                "sh",
                &["-c", &script, TOOL, file.to_str().unwrap(), &address],
            )
            .end()
            .await
        };
        let files = || fs::read_dir(&folder).unwrap().count();

        // Past this limit on a file's size a write kills the process, or else fails as on a full disk.
        let failed = pin_after("ulimit -f 1; trap '' XFSZ").await.expect(2);
        assert_has(&failed.stderr, "nothing was written: cannot write it");
        assert_eq!((&*failed.stdout, files()), ("", 1));
        assert!(pin_after("ulimit -c 0; ulimit -f 1").await.status > 128);
        assert_eq!(fs::read_to_string(&file).unwrap(), text);

        pin_after("true").await.expect(0);
        assert_eq!((KnownPeers::load(&file).unwrap().len(), files()), (2, 1));
    }
}
