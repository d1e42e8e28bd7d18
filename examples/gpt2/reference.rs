//! The same model on the CPU, in plain `f32`, a token at a time.

use anyhow::{Result, ensure};

use crate::weights::{Affine, Weights};

pub struct Reference<'a> {
    weights: &'a Weights,
    /// The tokens that it has not yet read.
    unread: Vec<u32>,
    position: usize,
    /// For each layer and position, the query, the key and the value.
    caches: Vec<Vec<Vec<f32>>>,
}

impl<'a> Reference<'a> {
    pub fn new(weights: &'a Weights, prompt: &[u32]) -> Self {
        Self {
            weights,
            unread: prompt.into(),
            position: 0,
            caches: vec![Vec::new(); weights.layers.len()],
        }
    }

    /// Fails unless its own next token is `token`. Gives the greatest difference from its own logits.
    pub fn check(&mut self, token: u32, logits: &[f32]) -> Result<f32> {
        let mut x = Vec::new();
        for token in std::mem::replace(&mut self.unread, vec![token]) {
            x = self.read(token as usize);
        }
        let own = linear(&self.weights.head, &self.norm(&self.weights.final_norm, &x));
        let best = (0..own.len()).fold(0, |best, at| if own[at] > own[best] { at } else { best });
        let error =
            own.iter().zip(logits).map(|(own, other)| (own - other).abs()).fold(0.0, f32::max);
        ensure!(
            best == token as usize,
            "at position {}, the device chose token {token} and the CPU {best}, which it scores {:.4} higher; \
             their logits differ by up to {error:.4}",
            self.position,
            own[best] - own[token as usize],
        );
        Ok(error)
    }

    /// Gives the residual stream after the last layer.
    fn read(&mut self, token: usize) -> Vec<f32> {
        let Weights { config, positions, layers, head, .. } = self.weights;
        let width = config.n_embd;
        let mut x =
            add(&head.weight[token * width..][..width], &positions[self.position * width..]);
        for (number, layer) in layers.iter().enumerate() {
            let qkv = linear(&layer.qkv, &self.norm(&layer.attention_norm, &x));
            self.caches[number].push(qkv);
            let attended = attend(&self.caches[number], width, width / config.n_head);
            x = add(&x, &linear(&layer.attention_out, &attended));
            let hidden = linear(&layer.mlp_in, &self.norm(&layer.mlp_norm, &x));
            x = add(&x, &linear(&layer.mlp_out, &Vec::from_iter(hidden.into_iter().map(gelu))));
        }
        self.position += 1;
        x
    }

    fn norm(&self, norm: &Affine, x: &[f32]) -> Vec<f32> {
        let mean = x.iter().sum::<f32>() / x.len() as f32;
        let variance = x.iter().map(|value| (value - mean).powi(2)).sum::<f32>() / x.len() as f32;
        let deviation = (variance + self.weights.config.layer_norm_epsilon).sqrt();
        (0..x.len())
            .map(|at| (x[at] - mean) / deviation * norm.weight[at] + norm.bias[at])
            .collect()
    }
}

/// What the last position's queries draw from all the positions, for heads of this `size`.
fn attend(cache: &[Vec<f32>], width: usize, size: usize) -> Vec<f32> {
    let mut out = Vec::new();
    for start in (0..width).step_by(size) {
        let query = &cache[cache.len() - 1][start..][..size];
        let scores =
            cache.iter().map(|qkv| dot(query, &qkv[width + start..]) / (size as f32).sqrt());
        let most = scores.clone().fold(f32::MIN, f32::max);
        let weights = Vec::from_iter(scores.map(|score| (score - most).exp()));
        let total: f32 = weights.iter().sum();
        out.extend((start..start + size).map(|at| {
            cache
                .iter()
                .zip(&weights)
                .map(|(qkv, weight)| qkv[2 * width + at] * weight)
                .sum::<f32>()
                / total
        }));
    }
    out
}

fn linear(layer: &Affine, x: &[f32]) -> Vec<f32> {
    layer.weight.chunks(x.len()).zip(&layer.bias).map(|(row, bias)| dot(row, x) + bias).collect()
}

fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + ((2.0 / std::f32::consts::PI).sqrt() * (x + 0.044_715 * x.powi(3))).tanh())
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn add(a: &[f32], b: &[f32]) -> Vec<f32> {
    a.iter().zip(b).map(|(a, b)| a + b).collect()
}
