//! What an experiment works with: the data, the settings, remembered fits and the files that it writes.

use std::cell::RefCell;
use std::path::{Path, PathBuf};

use cpu_time::ProcessTime;
use serde_json::json;
use tangentia::{Config, Context, Error, Guidance, Method, Model, OutputFile, Result, fit_source};
use tangentia_plot::Figure;

use crate::memory::Memory;
use crate::sets::{Set, Sets};
use crate::studies::{Studies, changed};
use crate::table::Table;

const DOTS_PER_INCH: u16 = 130;

pub struct Lab<'a> {
    name: &'a str,
    pub out: &'a Path,
    pub sets: &'a Sets,
    pub context: &'a Context,
    pub memory: Memory,
    studies: &'a Studies,
    trials: RefCell<Table>,
    started: ProcessTime,
}

impl<'a> Lab<'a> {
    pub fn new(
        name: &'a str,
        out: &'a Path,
        sets: &'a Sets,
        studies: &'a Studies,
        context: &'a Context,
    ) -> Result<Self> {
        let trials = RefCell::new(Table::new(["Study", "Entry", "Candidate", "Options", "Loss", "Chosen"]));
        let memory = Memory::new(out.join("fits"))?;
        Ok(Self { name, out, sets, context, memory, studies, trials, started: ProcessTime::now() })
    }

    /// `base` under the study's options and one of its candidates: the stored choice for this entry, or else
    /// the one whose short run has the lowest `loss`. A run that collapsed has none.
    pub fn choose(
        &self,
        (study, entry): (&str, &str),
        base: &Config,
        loss: impl Fn(&Config) -> Result<Option<f64>>,
    ) -> Result<Config> {
        let candidates = self.studies.candidates(study, base)?;
        let chosen = match self.studies.chosen(study, entry).filter(|&chosen| chosen < candidates.len()) {
            Some(chosen) => chosen,
            None => {
                let short = candidates.iter().map(|candidate| loss(&self.sized(&candidate.short)));
                let losses =
                    short.map(|loss| Ok(loss?.unwrap_or(f64::INFINITY))).collect::<Result<Vec<_>>>()?;
                let best = (0..losses.len()).min_by(|&a, &b| losses[a].total_cmp(&losses[b])).unwrap_or(0);
                for (index, (candidate, loss)) in candidates.iter().zip(losses).enumerate() {
                    let (options, mark) = (changed(&candidate.short), if index == best { "yes" } else { "" });
                    let cells = [study, entry, &index.to_string(), &options, &format!("{loss:.4}"), mark];
                    self.trials.borrow_mut().push(cells);
                }
                best
            }
        };
        Ok(self.sized(&candidates[chosen].full))
    }

    /// `base` under the options of a study that has nothing to choose.
    pub fn fixed(&self, study: &str, base: &Config) -> Result<Config> {
        Ok(self.sized(&self.studies.fixed(study, base)?))
    }

    /// The same options, or under --quick a miniature of them.
    pub fn sized(&self, config: &Config) -> Config {
        if !self.sets.are_generated {
            return config.clone();
        }
        let at_most = |count: Option<usize>, most: usize| count.map(|count| count.min(most));
        let takes_epochs = !matches!(config.method, Method::Lpp | Method::Pca);
        Config {
            dims: at_most(config.dims, 20),
            hidden: config.hidden.as_ref().map(|widths| vec![20; widths.len()]),
            components: at_most(config.components, 24),
            epochs: takes_epochs.then_some(8),
            fine_tune_epochs: config.fine_tune.then_some(4),
            patches: at_most(config.patches, 600),
            patch_size: at_most(config.patch_size, 4),
            ..config.clone()
        }
    }

    /// `None` where training collapsed or diverged.
    pub fn fit(&self, set: &Set, config: &Config) -> Result<Option<Model>> {
        unless_collapsed(fit_source(&set.data, Guidance::default(), config, self.context))
    }

    /// [`fit`](Self::fit), remembered.
    pub fn model(&self, set: &Set, config: &Config) -> Result<Option<Model>> {
        let key = format!("model of {}: {}", set.name, changed(config));
        let bytes = self.memory.recall(&key, || Ok(self.fit(set, config)?.map(|model| model.to_bytes())))?;
        bytes.map(|bytes| Ok(Model::from_bytes(&bytes)?.with_context(self.context.clone()))).transpose()
    }

    /// A model that the experiment cannot do without.
    pub fn sound_model(&self, set: &Set, config: &Config) -> Result<Model> {
        self.model(set, config)?.ok_or_else(|| collapsed(config))
    }

    /// Writes a table as Markdown and CSV, and shows it. `part` is added to the experiment's name.
    pub fn table(&self, part: &str, table: &Table) -> Result<()> {
        println!("{}{part}\n\n{table}", self.name);
        OutputFile::create(&self.path(part, "md"))?.save(table.to_string().as_bytes())?;
        self.numbers(part, table)
    }

    /// Writes a table that is too long to read as CSV alone.
    pub fn numbers(&self, part: &str, table: &Table) -> Result<()> {
        OutputFile::create(&self.path(part, "csv"))?.save(&table.to_csv())
    }

    pub fn figure(&self, part: &str, figure: &Figure) -> Result<()> {
        OutputFile::create(&self.path(part, "png"))?.save(&figure.png(DOTS_PER_INCH))
    }

    /// Writes the trials of any search, and the processor time of a run from nothing.
    pub fn finish(self) -> Result<()> {
        if !self.trials.borrow().is_empty() {
            self.table("-search", &self.trials.borrow())?;
        }
        let (remembered, booked) = self.memory.seconds();
        let seconds = (remembered + self.started.elapsed().as_secs_f64() - booked).round();
        println!("{}: {seconds} processor seconds\n", self.name);
        OutputFile::create(&self.path("-time", "json"))?
            .save(json!({"processor_seconds": seconds}).to_string().as_bytes())
    }

    fn path(&self, part: &str, extension: &str) -> PathBuf {
        self.out.join(format!("{}{part}.{extension}", self.name))
    }
}

pub fn unless_collapsed<T>(outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(Error::Training(_)) => Ok(None),
        other => other.map(Some),
    }
}

pub fn collapsed(config: &Config) -> Error {
    Error::Training(format!("training collapsed under {}; choose other settings", changed(config)))
}

pub fn by(method: Method) -> Config {
    Config { method, ..Config::default() }
}

/// A method's name in the papers.
pub fn title(method: Method) -> String {
    match method {
        Method::Auto => "auto".into(),
        Method::Caeh => "CAE+H".into(),
        other => other.to_string().to_uppercase(),
    }
}
