use std::path::{Path, PathBuf};

use clap::{Args, Subcommand};
use tangentia::{Context, Error, Model, OutputFile, Result};
use tangentia_io::ReadOptions;
use tangentia_plot::Figure;

use super::subject::Subject;
use super::{Data, curves, has_extension, maps, pictures, read};
use crate::commands::learning::save;
use crate::paths::{check_output, in_files};
use crate::terminal::{Summary, Terminal};

/// A larger picture would take gigabytes.
const MOST_PIXELS: usize = 1 << 27;

#[derive(Subcommand)]
pub(crate) enum Kind {
    /// The rows on the model's 2-D map
    Map(Plot<maps::MapOptions>),
    /// t-SNE of the rows' codes
    Tsne(Plot<maps::TsneOptions>),
    /// The first layer's weights, for a model of images
    Filters(Plot<pictures::FilterOptions>),
    /// The tangents at some rows: as images, or by their leading columns
    Tangents(Plot<pictures::TangentOptions>),
    /// Rows beside what the model makes of them
    Reconstructions(Plot<pictures::ExampleOptions>),
    /// The mean singular values of the encoder's Jacobian; more models may follow the first
    Spectrum(Plot<curves::SpectrumOptions>),
    /// The contraction ratio against the radius; more models may follow the first
    Contraction(Plot<curves::ContractionOptions>),
    /// The loss during training; more models may follow the first
    Loss(Plot<curves::LossOptions>),
}

#[derive(Args)]
pub(crate) struct Plot<Options: Args> {
    #[command(flatten)]
    options: Options,
    #[command(flatten)]
    common: Common,
}

#[derive(Args)]
struct Common {
    /// The model file
    model: PathBuf,
    /// Files or folders, joined by rows; - is standard input
    #[arg(value_name = "DATA")]
    paths: Vec<PathBuf>,
    /// The file to write: .png or .svg
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// A title above the figure
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    /// Pixels to an inch in a PNG file
    #[arg(long, value_name = "N", default_value_t = 300, value_parser = clap::value_parser!(u16).range(36..=1200))]
    dpi: u16,
    #[command(flatten)]
    read: ReadOptions,
}

/// A kind of plot, by its options.
pub(super) trait Draw {
    /// Whether it takes several models.
    const COMPARES: bool = false;

    /// Files that it reads besides the model and the data.
    fn files(&self) -> &[PathBuf] {
        &[]
    }

    /// A file that it writes besides the figure.
    fn second_output(&self) -> Option<&PathBuf> {
        None
    }

    fn draw(&self, job: &mut Job) -> Result<Figure>;
}

/// What a plot is drawn from.
pub(super) struct Job<'a> {
    /// Each with the name of its file.
    pub models: Vec<(String, Model)>,
    pub data: Data,
    pub context: &'a Context,
    pub warnings: Vec<String>,
}

impl Job<'_> {
    /// `draw` of the data, as the model with this index takes it. `wanted` names a column to group it by.
    pub fn with_rows<T>(
        &mut self,
        model: usize,
        wanted: Option<&str>,
        draw: impl FnOnce(&Subject) -> Result<T>,
    ) -> Result<T> {
        if self.data.paths.is_empty() {
            return Err(Error::Config("this plot needs rows; name a data file after the model".into()));
        }
        let (model, paths) = (&self.models[model].1, &self.data.paths);
        let table = read(&self.data, model, wanted, self.context)?;
        self.warnings.extend(
            table
                .summary
                .warnings
                .iter()
                .filter(|new| !self.warnings.contains(new))
                .cloned()
                .collect::<Vec<_>>(),
        );
        draw(&Subject::new(model, &table, self.context)).map_err(in_files(paths, 0))
    }
}

pub(super) fn run(kind: Kind, context: &Context, terminal: &Terminal) -> Result<()> {
    match kind {
        Kind::Map(plot) => plot.run(context, terminal),
        Kind::Tsne(plot) => plot.run(context, terminal),
        Kind::Filters(plot) => plot.run(context, terminal),
        Kind::Tangents(plot) => plot.run(context, terminal),
        Kind::Reconstructions(plot) => plot.run(context, terminal),
        Kind::Spectrum(plot) => plot.run(context, terminal),
        Kind::Contraction(plot) => plot.run(context, terminal),
        Kind::Loss(plot) => plot.run(context, terminal),
    }
}

impl<Options: Args> Plot<Options> {
    fn run(self, context: &Context, terminal: &Terminal) -> Result<()>
    where
        Options: Draw,
    {
        let Common { model, paths, output, title, dpi, read } = self.common;
        let is_png = has_extension(&output, "png");
        if !is_png && !has_extension(&output, "svg") {
            return Err(Error::Config(format!("{}: a plot is written to .png or .svg", output.display())));
        }

        for output in self.options.second_output().into_iter().chain([&output]) {
            terminal.check_output(output)?;
            let inputs = paths.iter().chain([&model]).chain(self.options.files()).map(PathBuf::as_path);
            check_output(output, inputs.chain(read.input_files()))?;
        }
        OutputFile::create(&output)?;
        let is_model = |path: &PathBuf| has_extension(path, "model") || Model::is_model_file(path);
        let (others, paths): (Vec<_>, Vec<_>) = paths.into_iter().partition(is_model);
        if let Some(other) = others.first().filter(|_| !Options::COMPARES) {
            return Err(Error::Config(format!(
                "{} is a second model; only spectrum, contraction and loss compare several",
                other.display()
            )));
        }
        let models = named(&[&[model][..], &others].concat())?;
        let mut job = Job { models, data: Data { paths, options: read }, context, warnings: Vec::new() };
        let mut figure = self.options.draw(&mut job)?;
        if let Some(title) = &title {
            figure = figure.titled(title);
        }
        let ([width, height], missing) = (figure.pixels(dpi), figure.missing_letters());
        if is_png && width * height > MOST_PIXELS {
            return Err(Error::Config(format!(
                "the figure would have {width} by {height} pixels; lower --dpi, or show less"
            )));
        }
        if is_png && !missing.is_empty() {
            job.warnings
                .push(format!("the font of PNG files lacks the letters {missing}; an .svg file shows them"));
        }
        let bytes = if is_png { figure.png(dpi) } else { figure.to_string().into_bytes() };
        save(&bytes, OutputFile::create(&output)?, context)?;
        terminal.wrote(Summary::default().warnings(&job.warnings), "the figure", &output)
    }
}

/// The models under their files' names, or under their paths where names repeat.
fn named(paths: &[PathBuf]) -> Result<Vec<(String, Model)>> {
    let name = |path: &Path| {
        let is_unique = paths.iter().filter(|other| other.file_stem() == path.file_stem()).count() == 1;
        path.file_stem().filter(|_| is_unique).unwrap_or(path.as_os_str()).to_string_lossy().into_owned()
    };
    paths.iter().map(|path| Ok((name(path), Model::load(path)?))).collect()
}
