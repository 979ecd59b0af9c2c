//! The diagnostics of an analysis, which are put into words only when Python reads them.

use std::sync::{Arc, Mutex, PoisonError};

use gcnls_driver::Analysis;
use gcnls_present::Input;
use gcnls_present::render::Renderer;
use pyo3::prelude::*;

use crate::{detached, plain};

/// A diagnostic as JSON, and as text.
pub type Described = (String, String);

#[pyclass(frozen, module = "gcnls._native")]
pub struct Findings {
    input: Arc<Input>,
    analysis: Mutex<Analysis>,
}

impl Findings {
    /// `None` if there are none, so that a clean result does not hold on to its program.
    pub fn new(input: &Arc<Input>, analysis: Analysis) -> Option<Self> {
        (!analysis.findings().is_empty()).then(|| Self { input: input.clone(), analysis: analysis.into() })
    }

    fn read<T: Send>(&self, py: Python, read: impl FnOnce(&Input, &Analysis) -> T + Send) -> PyResult<T> {
        detached(py, || Ok(read(&self.input, &self.analysis.lock().unwrap_or_else(PoisonError::into_inner))))
    }
}

#[pymethods]
impl Findings {
    fn describe(&self, py: Python) -> PyResult<Vec<Described>> {
        self.read(py, describe)
    }

    fn text(&self, py: Python) -> PyResult<String> {
        self.read(py, text)
    }
}

pub fn describe(input: &Input, analysis: &Analysis) -> Vec<Described> {
    let mut renderer = Renderer::new(input, analysis);
    let diagnostics = analysis.describe(analysis.findings());
    diagnostics.map(|it| (renderer.object(&it), plain(&renderer.diagnostic(&it)))).collect()
}

/// What the command line prints of them all.
pub fn text(input: &Input, analysis: &Analysis) -> String {
    plain(&Renderer::new(input, analysis).text())
}
