//! The columns that a model computes from a row.

use ndarray::Array2;
use tangentia_compute::{Buffer, Matrix};

use super::Model;
use super::apply::Workspace;
use crate::classify::{likeliest, softmax};
use crate::network::{Batch, Pass};
use crate::{Result, Rows};

/// Columns that a model can compute from a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[cfg_attr(feature = "clap", derive(clap::ValueEnum), value(rename_all = "snake_case"))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Output {
    /// The code: z0, z1, ...
    Code,
    /// The place on the 2-D map: x, y
    Map,
    /// The cluster, from 0 for the largest: cluster
    Cluster,
    /// The likeliest class: predicted_label. In an array, its index among the model's classes
    Label,
    /// The probability of that class: confidence
    Confidence,
    /// The probability of each class: p_ and its label
    Probabilities,
    /// Higher for stranger rows, and above 1 for 1% of normal ones: novelty
    Novelty,
    /// 1 where the novelty is above 1, else 0: is_novel
    IsNovel,
}

impl Model {
    /// The code of each row.
    pub fn embed<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Array2<f32>> {
        self.compute(rows, &[Output::Code])
    }

    /// Each row's place on the 2-D map.
    pub fn map<'a>(&self, rows: impl Into<Rows<'a>>) -> Result<Array2<f32>> {
        self.compute(rows, &[Output::Map])
    }

    /// The names of the columns of [`compute`](Self::compute). Fails if the model lacks one of them.
    pub fn output_names(&self, outputs: &[Output]) -> Result<Vec<String>> {
        let named = |names: &[&str]| names.iter().map(|&name| name.to_owned()).collect();
        let names = |output: &Output| match output {
            Output::Code => Ok((0..self.dims()).map(|index| format!("z{index}")).collect::<Vec<_>>()),
            Output::Map => self.map_layers().map(|_| named(&["x", "y"])),
            Output::Cluster => self.cluster_layers().map(|_| named(&["cluster"])),
            Output::Label => self.classifier().map(|_| named(&["predicted_label"])),
            Output::Confidence => self.classifier().map(|_| named(&["confidence"])),
            Output::Probabilities => {
                self.classifier().map(|head| head.classes.iter().map(|class| format!("p_{class}")).collect())
            }
            Output::Novelty => self.novelty().map(|_| named(&["novelty"])),
            Output::IsNovel => self.novelty().map(|_| named(&["is_novel"])),
        };
        Ok(outputs.iter().map(names).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Several outputs side by side, from one pass through the encoder.
    pub fn compute<'a>(&self, rows: impl Into<Rows<'a>>, outputs: &[Output]) -> Result<Array2<f32>> {
        let (rows, width) = (self.checked(rows.into())?, self.output_names(outputs)?.len());
        let wants = |any: &[Output]| outputs.iter().any(|output| any.contains(output));
        self.by_tiles(
            rows.len(),
            width,
            |Workspace { tile, given, encoder, passes, errors }, range, target| {
                let [fold, map, clusters, classifier] = passes;
                let inner = self.encode(tile, encoder, &rows, range)?;
                let codes = self.through(fold, self.networks.folded_map(), inner);
                let (mut logits, mut novelties) = (&Matrix::default(), Vec::new());
                if wants(&[Output::Label, Output::Confidence, Output::Probabilities]) {
                    let head = self.classifier()?;
                    let input = if head.takes_rows { tile.batch() } else { Batch::Dense(codes.view()) };
                    logits = Pass::reuse(classifier, self.context.cpu(), &head.layers, codes.rows())
                        .forward(&head.layers, input);
                }
                if wants(&[Output::Novelty, Output::IsNovel]) {
                    let novelty = self.novelty()?;
                    novelties.extend(
                        self.parts_of_tile(errors, tile, inner, &novelty.prototypes)
                            .map(|parts| novelty.of(parts)),
                    );
                }
                let mut first = 0;
                for output in outputs {
                    let values = match output {
                        Output::Code => codes,
                        Output::Map => self.through(map, &self.map_layers()?.forward, codes),
                        Output::Cluster => column(
                            given,
                            self.through(clusters, self.cluster_layers()?, inner).iter_rows().map(class),
                        ),
                        Output::Label => column(given, logits.iter_rows().map(class)),
                        Output::Confidence => {
                            column(given, logits.iter_rows().map(|logits| likeliest(logits).1))
                        }
                        Output::Probabilities => {
                            given.clone_from(logits);
                            given.iter_rows_mut().for_each(softmax);
                            &*given
                        }
                        Output::Novelty => column(
                            given,
                            novelties
                                .iter()
                                .map(|&novelty| if novelty < f32::MAX { novelty } else { f32::MAX }),
                        ),
                        Output::IsNovel => column(
                            given,
                            novelties.iter().map(|&novelty| f32::from(novelty > 1.0 || novelty.is_nan())),
                        ),
                    };
                    target
                        .chunks_mut(width)
                        .zip(values.iter_rows())
                        .for_each(|(target, row)| target[first..][..row.len()].copy_from_slice(row));
                    first += values.columns();
                }
                Ok(())
            },
        )
    }
}

fn column(buffer: &mut Matrix, values: impl ExactSizeIterator<Item = f32>) -> &Matrix {
    buffer.reshape(values.len(), 1);
    buffer.iter_rows_mut().zip(values).for_each(|(cell, value)| cell[0] = value);
    buffer
}

/// The index of the largest logit, or NaN where they have overflowed.
fn class(logits: &[f32]) -> f32 {
    let (class, chance) = likeliest(logits);
    if chance.is_finite() { class as f32 } else { chance }
}
