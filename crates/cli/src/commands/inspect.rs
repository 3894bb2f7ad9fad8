use clap::Args;
use tangentia::{Context, Error, FORMAT_VERSION, Model, Result};

use super::{Data, inspect_data};
use crate::terminal::{Summary, Terminal};

/// Names past this many are counted, not listed.
const NAMES_SHOWN: usize = 8;

#[derive(Args)]
#[command(mut_arg("paths", |paths| paths.value_name("MODEL|DATA").help("A model file, or data")))]
pub(crate) struct Arguments {
    /// Print only the model's options, as a file for `fit --config`
    #[arg(long)]
    print_config: bool,
    #[command(flatten)]
    data: Data,
}

pub(super) fn run(
    Arguments { print_config, data }: Arguments,
    context: &Context,
    terminal: &Terminal,
) -> Result<()> {
    let is_model = |path: &std::path::Path| {
        Model::is_model_file(path) || path.extension().is_some_and(|extension| extension == "model")
    };
    let model = match &data.paths[..] {
        [path] if print_config || is_model(path) => Model::load(path)?,
        _ if print_config => return Err(Error::Config("--print-config takes one model".into())),
        _ => return inspect_data::run(&data, context, terminal),
    };
    if print_config {
        let text = toml::to_string(model.config()).map_err(|error| Error::Model(error.to_string()))?;
        return terminal.answer(Summary::default().value("config", model.config()).text(text));
    }
    let (schema, about, curve) = (model.schema(), model.summary(), model.loss_curve());
    let mut names: Vec<String> =
        (0..schema.width.min(NAMES_SHOWN)).map(|feature| schema.feature_name(feature)).collect();
    names.extend((schema.width > NAMES_SHOWN).then(|| format!("and {} more", schema.width - NAMES_SHOWN)));
    let columns = match schema.image {
        Some(image) => format!("images of {}x{}x{}", image.height, image.width, image.channels),
        None => names.join(", "),
    };
    let summary = Summary::default()
        .whole(&about)
        .value("format", &FORMAT_VERSION)
        .value("schema", schema)
        .value("loss_curve", &curve);
    terminal.answer(
        summary.text(format_args!("columns    {columns}\nsize       {} parameters", about.parameters)),
    )
}
