//! The walk-throughs of the manual.

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpListener,
    process::Command,
};

use crate::support::{bounded, console::replay};

#[tokio::test]
async fn the_guide_pins_two_nodes_and_revokes_one() {
    let page = include_str!("../../../docs/guide.md");
    assert!(page.contains(include_str!("../../../examples/guide/main.rs")));
    replay(page).await;
}

#[tokio::test]
async fn many_operators_share_a_signed_list() {
    replay(include_str!("../../../docs/many-operators.md")).await;
}

#[tokio::test]
async fn the_manuals_curl_follows_a_redirect_and_unpacks_gzip() {
    let page = include_str!("../../../docs/many-operators.md");
    let curl = &page[page.find("curl ").unwrap()..page.find(" $url").unwrap()];
    let packed = shell("printf list | gzip").await;
    let server = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/old", server.local_addr().unwrap());
    tokio::spawn(async move {
        for (head, body) in [
            ("302 Found\r\nLocation: /new", &[][..]),
            ("200 OK\r\nContent-Encoding: gzip", &packed),
        ] {
            let mut socket = BufReader::new(server.accept().await.unwrap().0);
            let mut request = (&mut socket).lines();
            while request.next_line().await.unwrap().unwrap() != "" {}
            let head = format!("HTTP/1.1 {head}\r\nConnection: close\r\n\r\n");
            let response = [head.as_bytes(), body].concat();
            socket.write_all(&response).await.unwrap();
        }
    });
    assert_eq!(shell(&format!("{curl} --noproxy '*' {url}")).await, b"list");
}

async fn shell(command: &str) -> Vec<u8> {
    let running = Command::new("sh").args(["-c", command]).output();
    bounded(running).await.unwrap().stdout
}
