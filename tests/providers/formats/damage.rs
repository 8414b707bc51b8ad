//! Streams that arrive in arbitrary pieces, or only in part.

use super::{echo, world};
use crate::support::{
    wire::Format::{self, *},
    *,
};

in_every_format!(a_stream_may_be_split_anywhere, a_cut_stream_is_never_taken_for_whole);

fn a_stream_may_be_split_anywhere(w: &World, format: Format) {
    let mut random = fastrand::Rng::with_seed(4);
    for longest in [1, 7, 200] {
        let steps = [echo("żuraw").signed(), say_chunks(&["héllo ", "wörld 🌍"])].map(|step| {
            let (mut rest, mut pieces) = (step.events(format).concat(), Vec::<Vec<u8>>::new());
            while !rest.is_empty() {
                pieces.push(rest.drain(..random.usize(1..=longest).min(rest.len())).collect());
            }
            format.raw(pieces)
        });
        w.provider.script(steps);
        let run = w.look(&[]).json();
        assert_eq!(run["answer"].as_str().unwrap().trim(), "héllo wörld 🌍");
        run["tool_calls"][0]["call"].as_str().unwrap().has("żuraw");
    }
}

fn a_cut_stream_is_never_taken_for_whole(w: &World, format: Format) {
    let marker = match format {
        Chat | Azure => r#""finish_reason":""#,
        Responses => "response.completed",
        Anthropic => "message_stop",
        Gemini => "finishReason",
        Ollama => r#""done":true"#,
        Cohere => "message-end",
        Bedrock => "messageStop",
    };
    let mut random = fastrand::Rng::with_seed(4);
    for step in [say_chunks(&["héllo ", "wörld 🌍"]), echo("alpha")] {
        let events = step.events(format);
        let last = events.iter().position(|event| String::from_utf8_lossy(event).contains(marker)).unwrap();
        let (stream, before_last) = (events.concat(), events[..last].concat().len());
        // The hardest cuts to notice are just before the terminal event and inside it.
        let cuts = [before_last, before_last + 20].into_iter().chain((0..6).map(|_| random.usize(1..before_last)));
        for (index, cut) in cuts.enumerate() {
            let reply = format.raw([&stream[..cut]]);
            w.provider.script([if index % 3 == 2 { reply.cut() } else { reply }]);
            let output = w.ask().env("ASH_RETRY_MAX_ATTEMPTS", "1").run();
            assert!(matches!(output.code, 1 | 3) && !output.stderr.is_empty(), "cut at {cut}: {output:?}");
            assert!("héllo wörld 🌍".starts_with(output.stdout.trim_end()), "cut at {cut}: {output:?}");
        }
    }
    assert_eq!((w.provider.count(), w.decisions().len()), (16, 0));
}

#[test]
fn a_bedrock_frame_with_a_wrong_checksum_is_not_shown() {
    let w = world(Bedrock);
    let mut stream = say("heron").events(Bedrock).concat();
    let place = stream.windows(5).position(|bytes| bytes == b"heron").unwrap();
    stream[place] = b'p';
    w.provider.otherwise(Bedrock.raw([stream]));
    let output = w.ask().run();
    assert!(matches!(output.code, 1 | 3) && output.stdout.is_empty(), "{output:?}");
}
