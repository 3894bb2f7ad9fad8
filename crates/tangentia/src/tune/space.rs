//! The settings to try.

use std::str::FromStr;

use serde_json::{Value, json};
use tangentia_compute::Random;

use crate::{Config, Error, Method, Result};

const MOST_TRIALS: usize = 10_000;
const USUAL_TRIALS: usize = 16;

/// One option, and the values to try for it.
///
/// It is written `name=a,b,c`, or `name=low..high` for a range, which is drawn from on a log scale unless
/// it starts at 0. The layers of `hidden` are joined by colons: `hidden=200,500:500`.
#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    pub(super) name: String,
    values: Values,
}

#[derive(Clone, Debug, PartialEq)]
enum Values {
    List(Vec<Value>),
    Range { low: f64, high: f64, whole: bool },
}

impl FromStr for Axis {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let malformed =
            || Error::Config(format!("cannot search `{text}`; write NAME=A,B,C or NAME=LOW..HIGH"));
        let (name, values) = text.split_once('=').ok_or_else(malformed)?;
        let name = name.trim().trim_start_matches("--").replace('_', "-");
        let word = |word: &str| {
            word.trim().parse::<Value>().unwrap_or_else(|_| {
                word.trim().parse::<f64>().map_or_else(|_| word.trim().to_lowercase().into(), Value::from)
            })
        };
        let value = |text: &str| {
            if name == "hidden" {
                text.split(':').filter(|layer| !layer.is_empty()).map(word).collect()
            } else {
                word(text)
            }
        };
        let values =
            match values.split_once("..").map(|(low, high)| (word(low).as_f64(), word(high).as_f64())) {
                Some((Some(low), Some(high))) if (0.0..high).contains(&low) => {
                    Values::Range { low, high, whole: Config::default().with(&name, json!(0.5)).is_err() }
                }
                Some(_) => return Err(malformed()),
                None => Values::List(values.split(',').map(value).collect()),
            };
        Ok(Self { name, values })
    }
}

impl Axis {
    fn list(&self) -> Option<&[Value]> {
        if let Values::List(values) = &self.values { Some(values) } else { None }
    }

    fn draw(&self, random: Random) -> Value {
        match self.values {
            Values::List(ref values) => values[random.below(0, values.len())].clone(),
            Values::Range { low, high, whole } => {
                let place = f64::from(random.uniform(0));
                let value = if low > 0.0 { low * (high / low).powf(place) } else { high * place };
                match (whole, &*self.name) {
                    (true, "hidden") => json!([value.round() as u64]),
                    (true, _) => json!(value.round() as u64),
                    (false, _) => json!(format!("{value:.2e}").parse().unwrap_or(value).clamp(low, high)),
                }
            }
        }
    }
}

/// The options that matter most to a method.
pub(super) fn usual_axes(method: Method) -> Result<Vec<Axis>> {
    let axes: &[&str] = match method {
        Method::Auto => &["neighbors=3,5,10,20", "graph-weight=0.3,1,3"],
        Method::Gae => &["neighbors=3,5,10", "graph-weight=0.1,1,10,100"],
        Method::Cae => &["contraction-weight=0.003,0.01,0.03,0.1,0.3,1"],
        Method::Caeh => &["contraction-weight=0.03,0.3,1", "hessian-weight=0.1,1,5"],
        Method::Sae => &["sparsity-weight=0.01,0.1,1", "sparsity-target=0.02,0.05,0.2"],
        Method::Dae => &["corruption=0.1,0.25,0.5"],
        Method::Ae | Method::Rbm => &["learning-rate=0.001,0.003,0.01"],
        Method::Lpp => &["neighbors=3,5,10,20", "edge-weights=binary,heat"],
        Method::Gnmf => &["neighbors=3,5,10", "graph-weight=1,10,100"],
        Method::Pca => {
            return Err(Error::Config("pca has no usual settings to search; name one with --search".into()));
        }
    };
    axes.iter().map(|axis| axis.parse()).collect()
}

/// A value of each axis for each trial: the whole grid, or `trials` random points of it.
pub(super) fn points(axes: &[Axis], trials: Option<usize>, random: Random) -> Result<Vec<Vec<Value>>> {
    let lists: Option<Vec<&[Value]>> = axes.iter().map(Axis::list).collect();
    let size =
        lists.as_ref().map(|lists| lists.iter().fold(1usize, |size, list| size.saturating_mul(list.len())));
    let count = trials.or(size).unwrap_or(USUAL_TRIALS).min(size.unwrap_or(usize::MAX));
    if !(1..=MOST_TRIALS).contains(&count) {
        return Err(Error::Config(format!(
            "the search has {count} trials; set --trials from 1 to {MOST_TRIALS}"
        )));
    }
    let point = |trial: usize| match lists.as_ref().zip(size.filter(|&size| size < 1 << 40)) {
        Some((lists, size)) => {
            let mut rest = if count == size { trial } else { random.shuffled(trial, size) };
            let value = |list: &&[Value]| {
                let index = rest % list.len();
                rest /= list.len();
                list[index].clone()
            };
            lists.iter().map(value).collect()
        }
        None => {
            axes.iter().enumerate().map(|(index, axis)| axis.draw(random.child(trial).child(index))).collect()
        }
    };
    Ok((0..count).map(point).collect())
}
