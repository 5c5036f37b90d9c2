//! A DNS server.

use std::net::IpAddr;

use hickory_resolver::proto::{
    op::{Message, ResponseCode},
    rr::{RData, Record, RecordType, rdata::TXT},
};
use tokio::net::UdpSocket;

pub fn ip(text: &str) -> RData {
    text.parse::<IpAddr>().unwrap().into()
}

/// In two strings, as a long record is.
pub fn dnsaddr(address: &str) -> RData {
    let (head, tail) = address.split_at(5);
    let strings = [format!("dnsaddr={head}"), tail.into()];
    RData::TXT(TXT::try_new(strings.into_iter().map(String::into_bytes)).unwrap())
}

/// Answers from `zone`, which gives the records of a name. Returns a value for `--resolver`.
pub async fn serve(zone: impl Fn(&str) -> Vec<RData> + Send + 'static) -> String {
    serve_badly(zone, None, None).await
}

/// Gives a question of the type `spoiled` the error `code`, or else no answer.
pub async fn serve_badly(
    zone: impl Fn(&str) -> Vec<RData> + Send + 'static,
    spoiled: Option<RecordType>,
    code: Option<ResponseCode>,
) -> String {
    let socket = UdpSocket::bind("127.0.0.1:0").await.unwrap();
    let address = socket.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        let mut buffer = [0; 4096];
        while let Ok((length, client)) = socket.recv_from(&mut buffer).await {
            let request = Message::from_vec(&buffer[..length]).unwrap();
            let query = request.queries[0].clone();
            let mut records = zone(query.name.to_ascii().trim_end_matches('.'));
            let mut response = Message::response(request.metadata.id, request.metadata.op_code);
            if records.is_empty() {
                response.metadata.response_code = ResponseCode::NXDomain;
            }
            if spoiled == Some(query.query_type) {
                let Some(code) = code else { continue };
                response.metadata.response_code = code;
                records.clear();
            }
            for data in records {
                if data.record_type() == query.query_type {
                    response.add_answer(Record::from_rdata(query.name.clone(), 60, data));
                }
            }
            let bytes = response.add_query(query).to_vec().unwrap();
            socket.send_to(&bytes, client).await.unwrap();
        }
    });
    address
}
