//! "What is using this port?"

use std::{net::TcpListener, process};

use serde_json::json;

use crate::support::*;

#[test]
fn the_process_that_listens_is_named() {
    let w = World::new();
    let listeners = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [port, other] = listeners.each_ref().map(|listener| listener.local_addr().unwrap().port());
    let list = |arguments| w.tainted(&[], call("ash_list_ports", &arguments), "ok");
    list(json!({"port": port})).has(&format!(":{port}")).has(&process::id().to_string()).lacks(&format!(":{other}"));
    list(json!({})).has(&format!(":{port}")).has(&format!(":{other}"));
}

#[test]
fn a_port_must_be_a_port() {
    let w = World::new();
    for port in [json!(70000), json!(-1), json!("http")] {
        w.tool(call("ash_list_ports", &json!({"port": port})), "refused");
    }
}
