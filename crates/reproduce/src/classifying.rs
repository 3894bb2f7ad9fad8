//! The protocol of every classification: choose on validation rows, then score the test rows once.

use tangentia::{Config, Output, Result, fit_classifier};

use crate::lab::{Lab, unless_collapsed};
use crate::sets::{Parts, Set};
use crate::studies::changed;
use crate::table::cell;

/// The rows that a code learns from, and which of them keep their labels.
pub struct Task<'a> {
    rows: &'a Set,
    labelled: Vec<usize>,
    scored: &'a Set,
    /// Names the choice of labels.
    name: String,
}

impl<'a> Task<'a> {
    /// With the labels of the training part, scored on the validation rows.
    pub fn validation(parts: &'a Parts) -> Self {
        Self::test(parts).scored_on(&parts.validation)
    }

    pub fn scored_on(self, scored: &'a Set) -> Self {
        Self { scored, ..self }
    }

    /// With the labels of the training part, scored on the test rows.
    pub fn test(parts: &'a Parts) -> Self {
        Self::of_first(parts, parts.training_rows())
    }

    /// With the validation labels too.
    pub fn test_with_all_labels(parts: &'a Parts) -> Self {
        Self::of_first(parts, parts.known.len())
    }

    fn of_first(parts: &'a Parts, count: usize) -> Self {
        let name = format!("{count} labels");
        Self { rows: &parts.known, labelled: (0..count).collect(), scored: &parts.test, name }
    }

    /// The same with `count` random labels, as many of each class.
    pub fn with_few(self, count: usize, seed: u64) -> Self {
        let (mut order, classes) = (self.labelled, self.rows.classes());
        fastrand::Rng::with_seed(seed).shuffle(&mut order);
        let of_class = |class| {
            order.iter().copied().filter(move |&row| self.rows.labels[row] == class).take(count / classes)
        };
        let labelled = (0..classes).flat_map(of_class).collect();
        Self { labelled, name: format!("{count} labels of draw {seed}"), ..self }
    }

    /// The share of the scored rows that are labelled wrongly; `None` if training collapsed.
    pub fn error(&self, lab: &Lab, config: &Config) -> Result<Option<f64>> {
        let key = format!(
            "error on {} from {} of {}: {}",
            self.scored.name,
            self.name,
            self.rows.name,
            changed(config)
        );
        lab.memory.recall(&key, || {
            let Some(code) = lab.model(self.rows, &config.without_classifier())? else { return Ok(None) };
            let mut labels = vec![None; self.rows.len()];
            self.labelled.iter().for_each(|&row| labels[row] = Some(self.rows.labels[row].to_string()));
            let fitted = fit_classifier(&code, &self.rows.data, &labels, config, lab.context);
            let Some(model) = unless_collapsed(fitted)? else { return Ok(None) };
            let (found, classes) = (
                model.compute(&self.scored.data.rows, &[Output::Label])?,
                model.classes().unwrap_or_default(),
            );
            let is_wrong = |&(&found, label): &(&f32, &usize)| classes[found as usize] != label.to_string();
            Ok(Some(
                found.iter().zip(&self.scored.labels).filter(is_wrong).count() as f64
                    / self.scored.len() as f64,
            ))
        })
    }

    /// The error in percent, with its 95% interval as in the slides.
    pub fn cell(&self, lab: &Lab, config: &Config) -> Result<String> {
        Ok(cell(self.error(lab, config)?, |error| {
            let reach = 1.96 * (error * (1.0 - error) / self.scored.len() as f64).sqrt();
            format!("{:.2} ± {:.2}", 100.0 * error, 100.0 * reach)
        }))
    }

    /// The study's settings for `base`'s method, as chosen on this task.
    pub fn choose(&self, lab: &Lab, study: &str, base: &Config) -> Result<Config> {
        lab.choose((study, &base.method.to_string()), base, |config| self.error(lab, config))
    }
}
