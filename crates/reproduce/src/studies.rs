//! The candidate settings of each experiment, and which of them were chosen.

use std::collections::BTreeMap;
use std::path::Path;

use serde::Deserialize;
use serde_json::{Map, Value, json};
use tangentia::{Config, Error, Result};

type Options = Map<String, Value>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Study {
    /// For every run.
    options: Options,
    /// What the runs of a search change, to be shorter.
    short: Options,
    /// By method, or under "any".
    candidates: BTreeMap<String, Vec<Options>>,
    /// For each entry, the place of its candidate, from 0.
    chosen: BTreeMap<String, usize>,
}

pub struct Studies(BTreeMap<String, Study>);

pub struct Candidate {
    pub full: Config,
    pub short: Config,
}

impl Studies {
    /// With `forget`, there are no stored choices.
    pub fn read(file: Option<&Path>, forget: bool) -> Result<Self> {
        let text = file.map(|path| std::fs::read_to_string(path).map_err(Error::io(path))).transpose()?;
        let mut studies: BTreeMap<String, Study> =
            toml::from_str(text.as_deref().unwrap_or(include_str!("../settings.toml")))
                .map_err(|error| Error::Config(format!("the settings: {error}")))?;
        studies.values_mut().filter(|_| forget).for_each(|study| study.chosen.clear());
        Ok(Self(studies))
    }

    fn study(&self, name: &str) -> Result<&Study> {
        self.0.get(name).ok_or_else(|| Error::Config(format!("the settings have no [{name}]")))
    }

    pub fn fixed(&self, name: &str, base: &Config) -> Result<Config> {
        with(base, &self.study(name)?.options)
    }

    /// At least one.
    pub fn candidates(&self, name: &str, base: &Config) -> Result<Vec<Candidate>> {
        let (study, method) = (self.study(name)?, base.method.to_string());
        let lists = [method.as_str(), "any"].map(|key| study.candidates.get(key));
        let list = lists.into_iter().flatten().find(|list| !list.is_empty());
        let candidate = |options: &Options| {
            let full = with(&with(base, &study.options)?, options)?;
            Ok(Candidate { short: with(&full, &study.short)?, full })
        };
        list.ok_or_else(|| Error::Config(format!("[{name}] of the settings has no candidates for {method}")))?
            .iter()
            .map(candidate)
            .collect()
    }

    pub fn chosen(&self, name: &str, entry: &str) -> Option<usize> {
        self.0.get(name)?.chosen.get(entry).copied()
    }
}

fn with(base: &Config, options: &Options) -> Result<Config> {
    options.iter().try_fold(base.clone(), |config, (name, value)| config.with(name, value.clone()))
}

/// The options that differ from the defaults, much as the command takes them.
pub fn changed(config: &Config) -> String {
    let (options, defaults) = (json!(config), json!(Config::default()));
    let changed = options.as_object().into_iter().flatten().filter(|(name, value)| defaults[name] != **value);
    let word = |(name, value): (&String, &Value)| match value {
        Value::Bool(_) => format!("--{name}"),
        _ => format!("--{name} {}", value.to_string().trim_matches(['"', '[', ']'])),
    };
    changed.map(word).collect::<Vec<_>>().join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_method_of_a_study_has_as_many_candidates_and_a_stored_choice_among_them() {
        for (name, study) in Studies::read(None, false).unwrap().0 {
            let mut budgets: Vec<_> = study.candidates.values().map(Vec::len).collect();
            budgets.dedup();
            assert!(budgets.len() <= 1, "{name}: {budgets:?}");
            assert!(study.chosen.values().all(|chosen| *chosen < budgets[0]), "{name}");
        }
    }
}
