//! Tables I to III, and figures 3 and 4.

use tangentia::Method::{self, Ae, Auto, Cae, Gae, Gnmf, Lpp, Sae};
use tangentia::geometry::tsne;
use tangentia::{Config, Result};
use tangentia_plot::{Coloring, Figure, Scatter};

use super::protocol::{Outcome, Subject, is_network};
use crate::lab::{Lab, by, title};
use crate::sets::Source;
use crate::table::{Table, cell};

const COMPARED: [Method; 6] = [Lpp, Gnmf, Ae, Sae, Cae, Gae];
const DRAWS: u64 = 5;

pub fn of_mnist(lab: &Lab) -> Result<()> {
    table(lab, &Subject::mnist(lab))
}

pub fn of_coil(lab: &Lab) -> Result<()> {
    table(lab, &Subject::coil(lab)?)
}

fn table(lab: &Lab, subject: &Subject) -> Result<()> {
    let sizes = subject.sizes.map(|size| format!("{size} classes"));
    let header = ["Method", &sizes[0], &sizes[1], &sizes[2], "Mean", "All classes, default settings"];
    let (mut accuracy, mut nmi) = (Table::new(header), Table::new(header));
    let mut runs = Table::new(["Method", "Classes", "Draw", "Accuracy", "NMI"]);
    for method in COMPARED.into_iter().chain([Auto]) {
        let (config, mut scores) = (subject.tuned(lab, method)?, Vec::new());
        for (size, draw) in
            subject.sizes.into_iter().flat_map(|size| (0..DRAWS).map(move |draw| (size, draw)))
        {
            let both = subject.run(lab, &config, size, draw)?.map(|outcome| outcome.scores());
            let [first, second] = [0, 1].map(|which| cell(both, |both| format!("{:.4}", both[which])));
            runs.push([title(method), size.to_string(), draw.to_string(), first, second]);
            scores.push(both);
        }
        let usual = subject.run(lab, &subject.usual(lab, method)?, subject.sizes[2], 0)?;
        let usual = usual.map(|outcome| outcome.scores());
        for (which, table) in [&mut accuracy, &mut nmi].into_iter().enumerate() {
            let spread = |scores: &[Option<[f64; 2]>]| {
                mean_and_deviation(scores.iter().map(|both| Some((*both)?[which])))
            };
            let by_size = scores.chunks(DRAWS as usize).map(|scores| {
                cell(spread(scores), |(mean, deviation)| format!("{mean:.3} ± {deviation:.3}"))
            });
            let last = [spread(&scores).map(|(mean, _)| mean), usual.map(|both| both[which])];
            table.push_named(
                title(method),
                by_size.chain(last.map(|score| cell(score, |score| format!("{score:.3}")))),
            );
        }
    }
    lab.table("", &accuracy)?;
    lab.table("-nmi", &nmi)?;
    lab.numbers("-runs", &runs)
}

/// `None` if a value is missing.
fn mean_and_deviation(values: impl Iterator<Item = Option<f64>>) -> Option<(f64, f64)> {
    let values = tangentia::ndarray::Array1::from(values.collect::<Option<Vec<_>>>()?);
    Some((values.mean()?, values.std(1.0)))
}

pub fn saturation(lab: &Lab) -> Result<()> {
    let methods: Vec<Method> = COMPARED.into_iter().filter(|&method| is_network(method)).collect();
    let mut table = Table::new(["Data".to_owned()].into_iter().chain(methods.iter().copied().map(title)));
    for (name, subject) in [("MNIST", Subject::mnist(lab)), ("COIL-20", Subject::coil(lab)?)] {
        let ratio = |&method: &Method| {
            Ok(cell(subject.whole(lab, method)?.and_then(|outcome| outcome.saturation), |ratio| {
                format!("{ratio:.3}")
            }))
        };
        table.push_named(name, methods.iter().map(ratio).collect::<Result<Vec<_>>>()?);
    }
    lab.table("", &table)
}

pub fn coil_maps(lab: &Lab) -> Result<()> {
    maps(lab, &Subject::coil(lab)?)
}

pub fn mnist_maps(lab: &Lab) -> Result<()> {
    maps(lab, &Subject::mnist(lab))
}

fn maps(lab: &Lab, subject: &Subject) -> Result<()> {
    let mut panels = Vec::new();
    for method in COMPARED {
        let Some(outcome) = subject.whole(lab, method)? else { continue };
        let places = tsne(outcome.codes(), 30.0, 0, lab.context)?;
        let points: Vec<[f32; 2]> = places.outer_iter().map(|place| [place[0], place[1]]).collect();
        let labels: Vec<String> =
            subject.pixels.labels[..points.len()].iter().map(usize::to_string).collect();
        let coloring = Coloring::of_text("class", labels.iter().map(|label| Some(label.as_str())));
        let scatter = Scatter { points: &points, coloring: Some(&coloring), reference: &[], axes: ["", ""] };
        panels.push(scatter.figure().titled(&title(method)));
    }
    lab.figure("", &Figure::panels(panels, 3))
}

/// Cai et al. give these figures for all 20 objects.
pub fn gnmf(lab: &Lab) -> Result<()> {
    let (config, mut scores) = (lab.fixed("gnmf", &by(Gnmf))?, Vec::new());
    for seed in 0..DRAWS {
        scores.push(Outcome::of(lab, &lab.sets.of(Source::Coil).known, &Config { seed, ..config.clone() })?);
    }
    let mut table = Table::new(["Score", "Ours", "Published"]);
    let measures = [("Accuracy", "0.753"), ("NMI", "0.875")];
    for (which, (name, published)) in measures.into_iter().enumerate() {
        let ours = mean_and_deviation(scores.iter().map(|outcome| Some(outcome.as_ref()?.scores()[which])));
        table.push([name, &cell(ours, |(mean, deviation)| format!("{mean:.3} ± {deviation:.3}")), published]);
    }
    lab.table("", &table)
}
