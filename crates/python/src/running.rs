//! Runs a job without the GIL, open to Ctrl-C, and turns its errors into Python's.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{RecvTimeoutError, Sender, channel};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyKeyboardInterrupt, PyOSError, PyValueError};
use pyo3::prelude::*;
use serde::de::DeserializeOwned;
use tangentia::{Context, Device, Error, Progress, Result};

const POLL: Duration = Duration::from_millis(100);

/// The threads to use, with 0 for all; what to call with a stage's name, its finished work and its total; the
/// device; and the memory.
#[derive(Default, FromPyObject)]
pub(crate) struct Running(usize, Option<Py<PyAny>>, Option<String>, Option<String>);

type Call = Box<dyn FnOnce(Python) -> PyResult<()> + Send>;

/// Lets a job call Python on the thread that started it: the only one that sees signals. `None` ends the wait.
#[derive(Clone)]
pub(crate) struct Caller(Sender<Option<Call>>);

impl Caller {
    /// If `call` raises, the job is cancelled and [`Running::run`] raises the same.
    pub fn call<T: Send + 'static>(
        &self,
        call: impl FnOnce(Python) -> PyResult<T> + Send + 'static,
    ) -> Result<T> {
        let (sender, answer) = channel();
        let _ = self.0.send(Some(Box::new(move |py| call(py).map(|value| _ = sender.send(value)))));
        answer.recv().map_err(|_| Error::Cancelled)
    }
}

#[derive(Default)]
struct Latest(Mutex<Option<(String, u64, u64)>>);

impl Progress for Latest {
    fn update(&self, stage: &str, done: u64, total: u64) {
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = Some((stage.to_owned(), done, total));
    }
}

impl Running {
    fn context(&self) -> Result<Context> {
        let device = self.2.as_deref().map_or(Ok(Device::Auto), |name| serde_json::from_value(name.into()));
        let device = device.map_err(|error| Error::Config(format!("device: {error}")))?;
        let context = Context::default().with_threads(self.0).with_device(device)?;
        let Some(size) = &self.3 else { return Ok(context) };
        let unreadable = |_| Error::Config(format!("memory is {size}; give bytes, or a size such as '8G'"));
        Ok(context.with_memory(tangentia_cli::parse_size(size).map_err(unreadable)?))
    }

    pub fn run<T: Send>(&self, py: Python, job: impl FnOnce(&Context) -> Result<T> + Send) -> PyResult<T> {
        self.run_with_caller(py, |context, _| job(context))
    }

    pub fn run_with_caller<T: Send>(
        &self,
        py: Python,
        job: impl FnOnce(&Context, Caller) -> Result<T> + Send,
    ) -> PyResult<T> {
        let (mut context, latest) = (guarded(|| self.context())?, Arc::new(Latest::default()));
        if self.1.is_some() {
            context = context.with_progress(latest.clone());
        }
        let poll = |py: Python| {
            let news = latest.0.lock().unwrap_or_else(PoisonError::into_inner).take();
            self.1.as_ref().zip(news).map_or(Ok(()), |(show, news)| show.call1(py, news).map(drop))?;
            py.check_signals()
        };
        py.detach(|| {
            std::thread::scope(|scope| {
                let ((sender, calls), context) = (channel(), &context);
                let worker = scope.spawn(move || {
                    let outcome = guarded(|| job(context, Caller(sender.clone())));
                    let _ = sender.send(None);
                    outcome
                });
                let served = loop {
                    let outcome = match calls.recv_timeout(POLL) {
                        Ok(Some(call)) => Python::attach(|py| call(py).and_then(|()| poll(py))),
                        Err(RecvTimeoutError::Timeout) => Python::attach(poll),
                        Ok(None) | Err(RecvTimeoutError::Disconnected) => break Python::attach(poll),
                    };
                    if outcome.is_err() {
                        context.cancel();
                        break outcome;
                    }
                };
                drop(calls);
                served.and(worker.join().expect("the job's panics are caught"))
            })
        })
    }
}

/// Runs a job here, and lets no panic through.
pub(crate) fn guarded<T>(job: impl FnOnce() -> Result<T>) -> PyResult<T> {
    let outcome = catch_unwind(AssertUnwindSafe(job)).map_err(|panic| {
        let cause =
            panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        PyValueError::new_err(format!(
            "a fault in Tangentia, which deserves a report: {}",
            cause.unwrap_or_default()
        ))
    })?;
    outcome.map_err(|error| match error {
        Error::Io { path, source } => {
            PyOSError::new_err((source.raw_os_error(), source.to_string(), path.into_os_string()))
        }
        Error::Cancelled => PyKeyboardInterrupt::new_err(()),
        other => PyValueError::new_err(other.to_string()),
    })
}

/// Options and schemas cross over as JSON, so that their names and checks stay the library's.
pub(crate) fn parsed<T: DeserializeOwned>(json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| Error::Config(error.to_string()))
}

pub(crate) fn json(value: &impl serde::Serialize) -> String {
    serde_json::json!(value).to_string()
}
