//! Tests the example on a small model of random weights, and on input that it must refuse.

#[path = "../command.rs"]
mod command;
mod download;
mod folder;
#[path = "../hub.rs"]
mod hub;
#[path = "../kernels.rs"]
mod kernels;
#[path = "../model.rs"]
mod model;
#[path = "../reference.rs"]
mod reference;
#[path = "../weights.rs"]
mod weights;

use std::collections::BTreeSet;
use std::fs;

use folder::{Folder, POSITIONS};
use model::{Model, Sequence};
use reference::Reference;
use warplift::prelude::*;

fn text(len: usize) -> String {
    "The quick brown fox jumps over a lazy dog. ".chars().cycle().take(len).collect()
}

/// The lengths reach each way to multiply, and both sizes of attention's tiles.
#[test]
fn tokens_and_logits_agree_with_the_cpu() {
    let weights = Folder::new().weights();
    let stream = CudaContext::new(0).unwrap().default_stream();
    let model = Model::upload(&stream, &weights).unwrap();
    let mut chosen = BTreeSet::new();
    for len in [1, 11, 40, 70] {
        let prompt = Vec::from_iter(text(len).bytes().map(u32::from));
        let mut sequence = Sequence::new(&model, &stream, &prompt, 4).unwrap();
        let mut reference = Reference::new(&weights, &prompt);
        for _ in 0..4 {
            let token = sequence.advance().unwrap();
            let error = reference.check(token, &sequence.logits().unwrap()).unwrap();
            assert!(error < 0.02, "after {len} tokens, a logit is out by {error}");
            chosen.insert(token);
        }
    }
    assert!(chosen.len() > 6, "the weights choose too few tokens to tell: {chosen:?}");
}

/// `xtask` profiles this. One layer of distilgpt2's width wastes the same share of its work as six.
#[test]
fn a_prefill_at_full_width() {
    let (width, len) = (768, 11);
    assert_eq!(Folder::of(width, 1).run(&text(len), 1).unwrap().0.len(), 1);
    // The linear layers, causal attention, and the last token's logits.
    let useful = 24 * width * width * len + 2 * width * len * (len + 1) + 2 * width * 256;
    println!("useful operations: {useful}");
}

#[test]
fn the_check_names_a_wrong_token() {
    let weights = Folder::new().weights();
    let check = |token| Reference::new(&weights, &[7]).check(token, &[]).err();
    let error = check(0).or(check(1)).unwrap().to_string();
    assert!(error.starts_with("at position 1, the device chose token"), "{error}");
}

#[test]
fn the_text_ends_at_the_count_or_the_last_position_or_the_end_token() {
    let folder = Folder::new();
    let (tokens, printed) = folder.run("Déjà vu", 3).unwrap();
    assert_eq!(tokens.len(), 3);
    assert!(printed.starts_with("Déjà vu") && printed.len() > "Déjà vu\n".len(), "{printed}");
    assert_eq!(folder.run(&text(POSITIONS - 1), 9).unwrap().0.len(), 2);

    folder.edit("config.json", "\"eos_token_id\":9999", &format!("\"eos_token_id\":{}", tokens[0]));
    // An editor on Windows adds these.
    folder.edit("config.json", "{", "\u{feff}{\r\n");
    assert_eq!(folder.run("Déjà vu", 3).unwrap().0, tokens[..1]);
}

#[test]
fn a_prompt_that_is_empty_or_too_long_is_refused() {
    let folder = Folder::new();
    folder.refuses("", "the prompt is empty");
    folder
        .refuses(&text(POSITIONS + 1), "the prompt has 81 tokens, and the model takes at most 80");
}

#[test]
fn a_file_that_is_missing_or_damaged_is_named() {
    let folder = Folder::new();
    for name in ["config.json", "tokenizer.json", "model.safetensors"] {
        let whole = fs::read(folder.path(name)).unwrap();
        fs::remove_file(folder.path(name)).unwrap();
        folder.refuses("a", &format!("{name}`: No such file"));
        for len in [0, whole.len() - 1] {
            fs::write(folder.path(name), &whole[..len]).unwrap();
            folder.refuses("a", &format!("{name}` is damaged"));
        }
        fs::write(folder.path(name), whole).unwrap();
    }
    for (old, new, words) in [
        ("\"n_layer\":2", "\"n_layer\":3", "it has no tensor `h.2.ln_1.weight`"),
        ("\"n_embd\":128", "\"n_embd\":64", "`wte.weight` has the shape [256, 128]"),
        ("\"n_head\":2", "\"n_head\":0", "`n_head` must divide `n_embd`"),
        ("\"vocab_size\":256", "\"vocab_size\":97", "tokens that the model lacks"),
        ("gelu_new", "relu", "`activation_function` must be \"gelu_new\""),
    ] {
        folder.edit("config.json", old, new);
        folder.refuses("a", words);
        folder.edit("config.json", new, old);
    }
    let mut bytes = fs::read(folder.path("model.safetensors")).unwrap();
    *bytes.last_chunk_mut().unwrap() = f32::NAN.to_le_bytes();
    fs::write(folder.path("model.safetensors"), bytes).unwrap();
    folder.refuses("a", "has a NaN");
}
