//! A progress bar for each stage that takes long enough to need one.

use std::io::IsTerminal;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use tangentia::Progress;

/// A quicker stage would only flicker.
const PATIENCE: Duration = Duration::from_millis(150);

pub(crate) struct Bars {
    /// `None` when nothing is to be drawn.
    current: Option<Mutex<Stage>>,
}

struct Stage {
    name: String,
    started: Instant,
    bar: Option<ProgressBar>,
}

impl Bars {
    pub fn new(quiet: bool) -> Self {
        let stage = || Mutex::new(Stage { name: String::new(), started: Instant::now(), bar: None });
        Self { current: (!quiet && std::io::stderr().is_terminal()).then(stage) }
    }

    /// Takes the bar off the screen.
    pub fn clear(&self) {
        self.stage().iter_mut().for_each(|stage| stage.clear());
    }

    fn stage(&self) -> Option<MutexGuard<'_, Stage>> {
        self.current.as_ref().map(|stage| stage.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

impl Stage {
    fn clear(&mut self) {
        self.bar.take().iter().for_each(ProgressBar::finish_and_clear);
    }
}

impl Progress for Bars {
    fn update(&self, name: &str, done: u64, total: u64) {
        let Some(mut stage) = self.stage() else { return };
        if done == 0 || stage.name != name {
            stage.clear();
            (stage.name, stage.started) = (name.to_owned(), Instant::now());
        } else if stage.started.elapsed() > PATIENCE {
            let bar = stage.bar.get_or_insert_with(|| {
                let template = if total > 0 {
                    "{msg:20} {bar:36} {percent:>3}%  {eta} left"
                } else {
                    "{msg:20} {spinner} {elapsed}"
                };
                let style = ProgressStyle::with_template(template).expect("the template is sound");
                let bar = ProgressBar::new(total)
                    .with_style(style)
                    .with_message(name.to_owned())
                    .with_position(done);
                bar.reset_eta();
                bar
            });
            bar.set_position(done.max(bar.position()));
        }
    }
}
