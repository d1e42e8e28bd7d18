//! Reads a model's configuration and its weights, which it gives as `f32`s on the host.

use anyhow::{Context, Result, bail, ensure};
use safetensors::{Dtype, SafeTensors};
use warplift::tile::{bf16, f16};

/// `config.json`, by its own names.
#[derive(Clone, Copy, serde::Deserialize)]
pub struct Config {
    pub n_embd: usize,
    pub n_head: usize,
    pub n_layer: usize,
    n_inner: Option<usize>,
    pub n_positions: usize,
    pub vocab_size: usize,
    pub layer_norm_epsilon: f32,
    pub eos_token_id: u32,
}

impl Config {
    pub fn parse(json: &[u8]) -> Result<Self> {
        let all: serde_json::Value = serde_json::from_slice(json)?;
        // Ignoring another value of one of these would compute another model.
        for (key, usual) in [
            ("model_type", serde_json::Value::from("gpt2")),
            ("activation_function", "gelu_new".into()),
            ("scale_attn_weights", true.into()),
            ("scale_attn_by_inverse_layer_idx", false.into()),
            ("tie_word_embeddings", true.into()),
        ] {
            ensure!(all.get(key).is_none_or(|own| *own == usual), "`{key}` must be {usual}");
        }
        let config: Self = serde_json::from_value(all)?;
        let Self { n_embd, n_head, .. } = config;
        ensure!(n_embd > 0 && n_embd.is_multiple_of(n_head), "`n_head` must divide `n_embd`");
        ensure!(n_embd < 1 << 20 && config.hidden() > 0, "`n_embd` or `n_inner` is out of range");
        Ok(config)
    }

    /// The width inside each layer's perceptron.
    pub fn hidden(&self) -> usize {
        self.n_inner.unwrap_or(4 * self.n_embd)
    }
}

/// A linear layer, whose `weight` has a row for each output, or a layer norm, which has one number for each.
pub struct Affine {
    pub weight: Vec<f32>,
    pub bias: Vec<f32>,
}

/// One layer's norms and linear layers, on the host or the device.
pub struct Layer<Norm = Affine, Linear = Affine> {
    pub attention_norm: Norm,
    pub qkv: Linear,
    pub attention_out: Linear,
    pub mlp_norm: Norm,
    pub mlp_in: Linear,
    pub mlp_out: Linear,
}

pub struct Weights {
    pub config: Config,
    /// A row for each position.
    pub positions: Vec<f32>,
    pub layers: Vec<Layer>,
    pub final_norm: Affine,
    /// It gives the logits, and its rows are also the tokens' embeddings.
    pub head: Affine,
}

impl Weights {
    pub fn parse(config: Config, bytes: &[u8]) -> Result<Self> {
        let file = SafeTensors::deserialize(bytes)?;
        let (width, hidden) = (config.n_embd, config.hidden());
        let norm = |name: &str| -> Result<Affine> {
            let part = |part| tensor(&file, &format!("{name}.{part}"), &[width]);
            Ok(Affine { weight: part("weight")?, bias: part("bias")? })
        };
        let linear = |name: &str, inputs: usize, outputs: usize| -> Result<Affine> {
            // The file has a row for each input.
            let stored = tensor(&file, &format!("{name}.weight"), &[inputs, outputs])?;
            let rows = (0..outputs).flat_map(|output| stored[output..].iter().step_by(outputs));
            let bias = tensor(&file, &format!("{name}.bias"), &[outputs])?;
            Ok(Affine { weight: rows.copied().collect(), bias })
        };
        let layer = |number| {
            Ok(Layer {
                attention_norm: norm(&format!("h.{number}.ln_1"))?,
                qkv: linear(&format!("h.{number}.attn.c_attn"), width, 3 * width)?,
                attention_out: linear(&format!("h.{number}.attn.c_proj"), width, width)?,
                mlp_norm: norm(&format!("h.{number}.ln_2"))?,
                mlp_in: linear(&format!("h.{number}.mlp.c_fc"), width, hidden)?,
                mlp_out: linear(&format!("h.{number}.mlp.c_proj"), hidden, width)?,
            })
        };
        let embeddings = tensor(&file, "wte.weight", &[config.vocab_size, width])?;
        Ok(Self {
            config,
            positions: tensor(&file, "wpe.weight", &[config.n_positions, width])?,
            layers: (0..config.n_layer).map(layer).collect::<Result<_>>()?,
            final_norm: norm("ln_f")?,
            head: Affine { weight: embeddings, bias: vec![0.0; config.vocab_size] },
        })
    }
}

fn tensor(file: &SafeTensors, name: &str, shape: &[usize]) -> Result<Vec<f32>> {
    let found = file.tensor(&format!("transformer.{name}")).or_else(|_| file.tensor(name));
    let found = found.ok().with_context(|| format!("it has no tensor `{name}`"))?;
    let own = found.shape();
    ensure!(own == shape, "`{name}` has the shape {own:?}, and config.json implies {shape:?}");
    let (words, halves) = (found.data().as_chunks().0.iter(), found.data().as_chunks().0.iter());
    let values: Vec<f32> = match found.dtype() {
        Dtype::F32 => words.map(|&bytes| f32::from_le_bytes(bytes)).collect(),
        Dtype::F16 => halves.map(|&bytes| f16::from_le_bytes(bytes).to_f32()).collect(),
        Dtype::BF16 => halves.map(|&bytes| bf16::from_le_bytes(bytes).to_f32()).collect(),
        other => bail!("`{name}` holds {other:?}, and not F32, F16 or BF16"),
    };
    let most = f16::MAX.to_f32();
    ensure!(
        values.iter().all(|value| value.abs() <= most),
        "`{name}` has a NaN, or a number too large for f16"
    );
    Ok(values)
}
