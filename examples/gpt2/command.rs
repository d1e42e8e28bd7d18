//! The steps from the command's arguments to its text.

use std::fs;
use std::io::Write;
use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Error, Result, ensure};
use tokenizers::{DecodeOptions, EncodeOptions};
use warplift::prelude::*;

use crate::hub::Hub;
use crate::model::{Model, Sequence};
use crate::reference::Reference;
use crate::weights::{Config, Weights};

const DEFAULT_MODEL: &str = "distilbert/distilgpt2";

/// Continues a prompt with GPT-2, always taking the likeliest token
#[derive(clap::Parser)]
pub struct Options {
    /// The text to continue
    prompt: String,
    /// A folder with config.json, tokenizer.json and model.safetensors [default: distilbert/distilgpt2, downloaded once]
    #[arg(long, value_name = "FOLDER")]
    model: Option<PathBuf>,
    /// Add at most this many tokens
    #[arg(long, short = 'n', value_name = "N", default_value = "20")]
    tokens: NonZero<usize>,
    /// Run the model on the CPU too, in f32, and fail if it chooses another token
    #[arg(long)]
    check: bool,
}

/// Writes the text to `out` as it comes, and all else to standard error. Gives the new tokens.
pub fn run(options: &Options, out: &mut impl Write) -> Result<Vec<u32>> {
    ensure!(!options.prompt.is_empty(), "the prompt is empty");
    let file = |name| match &options.model {
        Some(folder) => Ok(folder.join(name)),
        None => Hub::from_env()?.get(DEFAULT_MODEL, name),
    };
    let config = read(&file("config.json")?, |bytes| Config::parse(without_bom(bytes)))?;
    let tokenizer = read(&file("tokenizer.json")?, |bytes| {
        tokenizers::from_bytes(without_bom(bytes)).map_err(Error::from_boxed)
    })?;
    let encoded = tokenizer.encode(&*options.prompt, &EncodeOptions::default()).wait();
    let prompt = encoded.map_err(Error::from_boxed)?[0].ids().to_vec();
    let count = room_after(&prompt, &config)?.min(options.tokens.get());
    if count < options.tokens.get() {
        eprintln!("The model has room for only {count} more tokens");
    }

    let stream = CudaContext::new(0)?.default_stream();
    let path = file("model.safetensors")?;
    eprintln!("Loading {} onto {}", path.display(), stream.context().device_name()?);
    let weights = read(&path, |bytes| Weights::parse(config, bytes))?;
    let model = Model::upload(&stream, &weights)?;
    let mut sequence = Sequence::new(&model, &stream, &prompt, count)?;
    let mut reference = options.check.then(|| Reference::new(&weights, &prompt));

    let mut text = tokenizer.decode_stream(prompt.clone(), DecodeOptions::default());
    let (mut tokens, mut seconds, mut worst) = (Vec::new(), Vec::new(), 0.0_f32);
    write!(out, "{}", options.prompt)?;
    while tokens.len() < count && tokens.last().is_none_or(|&last| last != config.eos_token_id) {
        out.flush()?;
        let start = Instant::now();
        let token = sequence.advance()?;
        seconds.push(start.elapsed().as_secs_f64());
        if let Some(reference) = &mut reference {
            worst = worst.max(reference.check(token, &sequence.logits()?)?);
        }
        write!(out, "{}", text.step(&[token]).map_err(Error::from_boxed)?.unwrap_or_default())?;
        tokens.push(token);
    }
    writeln!(out)?;

    eprintln!("Prefill: {} tokens in {:.3} s", prompt.len(), seconds[0]);
    if let rest @ [_, ..] = &seconds[1..] {
        eprintln!("Decoding: {} tokens in {:.3} s", rest.len(), rest.iter().sum::<f64>());
    }
    if options.check {
        eprintln!(
            "The CPU chooses the same tokens, {tokens:?}, and no logit differs by more than {worst:.3}"
        );
    }
    Ok(tokens)
}

/// How many tokens the model can add to this prompt.
fn room_after(prompt: &[u32], config: &Config) -> Result<usize> {
    let (len, most) = (prompt.len(), config.n_positions);
    ensure!(len > 0, "the prompt has no tokens");
    ensure!(len <= most, "the prompt has {len} tokens, and the model takes at most {most}");
    let is_known = |&token: &u32| (token as usize) < config.vocab_size;
    ensure!(prompt.iter().all(is_known), "the tokenizer has tokens that the model lacks");
    // The last token is never fed back, so it needs no position.
    Ok(most - len + 1)
}

fn read<T>(path: &Path, parse: impl FnOnce(&[u8]) -> Result<T>) -> Result<T> {
    let bytes = fs::read(path).with_context(|| format!("can't read `{}`", path.display()))?;
    parse(&bytes).with_context(|| format!("`{}` is damaged, or is not GPT-2's", path.display()))
}

fn without_bom(text: &[u8]) -> &[u8] {
    text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text)
}
