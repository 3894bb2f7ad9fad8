//! `plot map` and `plot tsne`.

use std::path::PathBuf;

use clap::Args;
use tangentia::geometry::tsne;
use tangentia::ndarray::Array2;
use tangentia::{Error, Result};
use tangentia_io::ReadOptions;
use tangentia_plot::{Coloring, Figure, Scatter};

use super::Data;
use super::plot::{Draw, Job};
use super::subject::Subject;
use crate::paths::in_files;

#[derive(Args)]
struct Colors {
    /// label, cluster, novelty, predicted or a column; by default the label, or else the cluster
    #[arg(long, value_name = "NAME", aliases = ["color", "colour-by"])]
    color_by: Option<String>,
}

impl Colors {
    fn of(&self, subject: &Subject) -> Result<Option<Coloring>> {
        self.color_by
            .as_deref()
            .map_or_else(|| subject.usual_coloring(), |name| subject.coloring(name).map(Some))
    }
}

#[derive(Args)]
pub(crate) struct MapOptions {
    #[command(flatten)]
    colors: Colors,
    /// Rows to show in grey beneath, usually the training rows; repeat it for more files
    #[arg(long, value_name = "DATA")]
    reference: Vec<PathBuf>,
}

impl Draw for MapOptions {
    fn files(&self) -> &[PathBuf] {
        &self.reference
    }

    fn draw(&self, job: &mut Job) -> Result<Figure> {
        let (model, mut reference) = (job.models[0].1.clone().with_context(job.context.clone()), Vec::new());
        model.output_names(&[tangentia::Output::Map])?;
        if !self.reference.is_empty() {
            let options = ReadOptions { labels_file: None, ..job.data.options.clone() };
            let table =
                Data { paths: self.reference.clone(), options }.read(Some(model.schema()), job.context)?;
            reference = points(&model.map(&table.data.rows).map_err(in_files(&self.reference, 0))?);
        }
        job.with_rows(0, self.colors.color_by.as_deref(), |subject| {
            let (coloring, points) = (self.colors.of(subject)?, points(&model.map(subject.rows())?));
            Ok(Scatter {
                points: &points,
                coloring: coloring.as_ref(),
                reference: &reference,
                axes: ["map x", "map y"],
            }
            .figure())
        })
    }
}

#[derive(Args)]
pub(crate) struct TsneOptions {
    #[command(flatten)]
    colors: Colors,
    /// About how many neighbours each row keeps close
    #[arg(long, value_name = "N", default_value_t = 30.0)]
    perplexity: f32,
    /// The seed of the layout
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Also write the layout, as x and y, to a table or an .npy file
    #[arg(long, value_name = "OUT")]
    layout: Option<PathBuf>,
}

impl Draw for TsneOptions {
    fn second_output(&self) -> Option<&PathBuf> {
        self.layout.as_ref()
    }

    fn draw(&self, job: &mut Job) -> Result<Figure> {
        if self.layout.as_ref().is_some_and(|path| path.as_os_str() == "-") {
            return Err(Error::Config("--layout needs a file, such as layout.csv".into()));
        }
        let writer = self
            .layout
            .as_deref()
            .map(|path| tangentia_io::Writer::create(path, vec!["x".into(), "y".into()], None))
            .transpose()?;
        job.with_rows(0, self.colors.color_by.as_deref(), |subject| {
            let (coloring, codes) = (self.colors.of(subject)?, subject.model.embed(subject.rows())?);
            let points = points(&tsne(codes.view(), self.perplexity, self.seed, subject.context)?);
            if let Some(mut writer) = writer {
                subject.context.run(|| {
                    writer.write(&subject.table.carried, points.as_flattened()).and_then(|()| writer.finish())
                })?;
            }
            Ok(Scatter {
                points: &points,
                coloring: coloring.as_ref(),
                reference: &[],
                axes: ["t-SNE 1", "t-SNE 2"],
            }
            .figure())
        })
    }
}

pub(super) fn points(places: &Array2<f32>) -> Vec<[f32; 2]> {
    places.rows().into_iter().map(|place| [place[0], place[1]]).collect()
}
