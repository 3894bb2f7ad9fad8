//! What the report says below its map.

use tangentia::geometry::{leading_columns, spread};
use tangentia::{Error, Evaluation, Labelled, Output, Result, Scores, Values};
use tangentia_plot::page::{Body, Cell, Section};
use tangentia_plot::{Classes, Coloring, Picture, short};

use super::curves::loss;
use super::pictures::TangentOptions;
use super::subject::{Subject, column_name};

const SCORED_ROWS: usize = 3000;
const MOST_GROUPS: usize = 30;
const STRANGE_ROWS: usize = 10;
/// Far more than the share of its training rows that a model flags.
const MANY_NOVEL: f64 = 0.2;

/// `distinctive` holds each row's leading columns, unless the rows are images.
pub(super) fn all(
    subject: &Subject,
    colorings: &[Coloring],
    distinctive: &[Vec<(usize, f32)>],
) -> Result<Vec<Section>> {
    let Subject { model, table, .. } = subject;
    let mut warnings =
        [&table.summary.warnings[..], model.report().map_or(&[], |report| &report.warnings)].concat();
    let mut sections: Vec<Section> = quality(subject, &mut warnings)?.into_iter().collect();
    let (cluster, label) =
        (model.clusters().map(|_| "cluster"), table.labels.as_ref().map(|_| subject.label_title()));
    for (heading, title) in [("Clusters", cluster), ("Labels", label)] {
        let found = colorings
            .iter()
            .find(|coloring| Some(coloring.title.as_str()) == title)
            .and_then(|one| Some((&one.title, one.classes()?)));
        match found.filter(|(_, classes)| !classes.names.is_empty()) {
            Some((title, classes)) => sections.push(groups(subject, heading, title, classes)?),
            None if heading == "Clusters" => sections.push(section(
                heading,
                "This model has none. Fit it with --clusters auto to see groups here.",
                Body::Empty,
            )),
            None => {}
        }
    }
    sections.extend(model.has_novelty().then(|| strangest(subject, distinctive, &mut warnings)).transpose()?);
    let note = "The directions in which the data varies around a row, strongest first. They show what the model is sensitive to, not what causes what.";
    match TangentOptions::default().figure(subject) {
        Err(Error::Model(_)) => {}
        figure => sections.push(section("Tangents", note, Body::Figure(figure?))),
    }
    let note = "Stage after stage. Each stage has a loss of its own, so the curve may jump, and it rises while a map's repulsion is turned up.";
    sections.extend(loss([("", model)]).ok().map(|figure| section("Loss", note, Body::Figure(figure))));
    let options = toml::to_string(model.config()).map_err(|error| Error::Model(error.to_string()))?;
    sections.push(section(
        "Settings",
        "The model, and the options that repeat its fit.",
        Body::Verbatim(format!("{}\n{options}", model.summary())),
    ));
    if !warnings.is_empty() {
        sections.insert(0, section("Warnings", "", Body::Warnings(warnings)));
    }
    Ok(sections)
}

fn section(title: &str, note: &str, body: Body) -> Section {
    Section { title: title.to_owned(), note: note.to_owned(), body }
}

fn quality(subject: &Subject, warnings: &mut Vec<String>) -> Result<Option<Section>> {
    let chosen = spread(SCORED_ROWS, subject.rows().len());
    if chosen.len() < 3 {
        return Ok(None);
    }
    let labels = subject
        .table
        .labels
        .as_ref()
        .map(|labels| chosen.iter().map(|&row| labels[row].clone()).collect::<Vec<_>>());
    let data = Labelled { rows: &subject.rows().select(chosen.iter().copied()), labels: labels.as_deref() };
    let Evaluation { code, pca, map, pca_map, .. } =
        tangentia::evaluate(&subject.model, data, None, subject.context)?;
    if code.trustworthiness < pca.trustworthiness - 0.05 {
        warnings.push("The code keeps neighbours clearly worse than PCA does. Try more training (--effort best), a weaker penalty, or --method auto.".into());
    }
    let mut pairs = vec![("code", [&code, &pca])];
    pairs.extend(map.as_ref().zip(pca_map.as_ref()).map(|(map, pca)| ("map", [map, pca])));
    let line = |title: &str, sign: f64, score: fn(&Scores) -> Option<f64>| {
        score(&code)?;
        let text = |value: f64| if sign > 0.0 { format!("{value:.3}") } else { short(value) };
        let cells = pairs.iter().flat_map(|(_, pair)| {
            [0, 1].map(|side| match (score(pair[side]), score(pair[1 - side])) {
                (Some(own), Some(other)) => {
                    Cell::Number(text(own), sign * own > sign * other && text(own) != text(other))
                }
                _ => Cell::Number(String::new(), false),
            })
        });
        Some([Cell::Text(title.to_owned())].into_iter().chain(cells).collect())
    };
    let lines = [
        line("Neighbours kept", 1.0, |scores| Some(scores.neighbors_kept)),
        line("Trustworthiness", 1.0, |scores| Some(scores.trustworthiness)),
        line("Distance correlation", 1.0, |scores| Some(scores.distance_correlation)),
        line("Reconstruction error", -1.0, |scores| scores.reconstruction_error),
        line("10-NN accuracy", 1.0, |scores| scores.knn_accuracy),
        line("k-means accuracy", 1.0, |scores| Some(scores.kmeans?.accuracy)),
    ];
    let headings = pairs
        .iter()
        .flat_map(|(name, [own, pca])| [format!("{name} {}-D", own.dims), format!("PCA {}-D", pca.dims)]);
    let note = format!(
        "On {} of these rows, leave-one-out; the better of each pair is bold. Rows that the model was fitted on flatter it.",
        count(chosen.len())
    );
    let table = Body::Table(
        [String::new()].into_iter().chain(headings).collect(),
        lines.into_iter().flatten().collect(),
    );
    Ok(Some(section("Quality beside PCA", &note, table)))
}

fn groups(subject: &Subject, heading: &str, title: &str, classes: &Classes) -> Result<Section> {
    let shown = classes.largest(MOST_GROUPS);
    let members: Vec<_> = shown.iter().map(|&class| classes.rows[class].clone()).collect();
    let contrasts = subject.model.contrasts(subject.rows(), &members, subject.context)?;
    // Every topic lacks the words of the largest one, which says nothing about it.
    let is_sparse = matches!(subject.rows().values(), Values::Sparse { .. });
    let has_labels = subject.table.labels.is_some() && title != subject.label_title();
    let line = |(&class, contrast): (&usize, &tangentia::geometry::Contrast)| {
        let (rows, difference) = (&classes.rows[class], contrast.difference.to_vec());
        let mut cells = vec![Cell::Class(classes.names[class].clone(), classes.colors[class])];
        cells.extend(
            [count(rows.len()), percent(rows.len(), subject.rows().len())]
                .map(|text| Cell::Number(text, false)),
        );
        if has_labels {
            let labels = Classes::of(rows.iter().map(|&row| subject.label(row)));
            let commonest = |&label: &usize| {
                format!("{} ({})", labels.names[label], percent(labels.rows[label].len(), rows.len()))
            };
            cells.push(Cell::Text(labels.largest(1).first().map(commonest).unwrap_or_default()));
        }
        match subject.image() {
            Some((shape, range)) => {
                cells.extend(
                    [
                        Picture::of_row(&contrast.mean.to_vec(), shape, range),
                        Picture::of_signed(&difference, shape),
                    ]
                    .map(Cell::Picture),
                );
            }
            None => {
                let leading = subject
                    .leading(&contrast.difference.mapv(|gap| if is_sparse { gap.max(0.0) } else { gap }), 5);
                cells.push(Cell::Signed(leading.into_iter().map(|(name, gap)| (name, gap > 0.0)).collect()));
            }
        }
        cells
    };
    let (apart, note): (&[&str], _) = match subject.image() {
        Some(_) => (
            &["mean", "what sets it apart"],
            "Each group's mean image, and how it differs from the mean of all.",
        ),
        None if is_sparse => {
            (&["what sets it apart"], "The columns whose mean lies furthest above that of all rows.")
        }
        None => (
            &["what sets it apart"],
            "The columns whose mean lies furthest above (+) or below (−) that of all rows.",
        ),
    };
    let headings =
        [&[title, "rows", "share"][..], if has_labels { &["commonest label"][..] } else { &[] }, apart]
            .concat();
    let cut = if shown.len() < classes.names.len() {
        format!(" These are the {} largest of {}.", shown.len(), count(classes.names.len()))
    } else {
        String::new()
    };
    let table = Body::Table(
        headings.into_iter().map(str::to_owned).collect(),
        shown.iter().zip(&contrasts).map(line).collect(),
    );
    Ok(section(heading, &format!("{note}{cut}"), table))
}

fn strangest(
    subject: &Subject,
    distinctive: &[Vec<(usize, f32)>],
    warnings: &mut Vec<String>,
) -> Result<Section> {
    let scores = subject.model.compute(subject.rows(), &[Output::Novelty, Output::IsNovel])?;
    let (total, novel) = (scores.nrows(), scores.column(1).iter().filter(|&&flag| flag > 0.0).count());
    if novel as f64 > MANY_NOVEL * total as f64 {
        warnings.push(format!(
            "{} of these rows are unlike those that the model was fitted on, so their places on the map may mislead. Check their units, or fit a model on rows like them.",
            percent(novel, total)
        ));
    }
    let lowest = scores.column(0).fold(f32::MAX, |lowest, &score| lowest.min(score));
    let above = scores.column(0).into_iter().map(|score| score - lowest + f32::MIN_POSITIVE);
    let has_labels = subject.table.labels.is_some();
    let line = |(row, _): (usize, f32)| {
        let signed = |&(column, away): &(usize, f32)| (column_name(subject.schema(), column), away > 0.0);
        let picture = subject.image().and_then(|_| subject.picture(&subject.values(row)));
        let mut cells = vec![
            Cell::Row(subject.row_name(row), row),
            Cell::Number(short(scores[[row, 0]]), scores[[row, 1]] > 0.0),
        ];
        cells.extend(has_labels.then(|| Cell::Text(subject.label(row).unwrap_or_default().to_owned())));
        cells.push(
            picture
                .map_or_else(|| Cell::Signed(distinctive[row].iter().map(signed).collect()), Cell::Picture),
        );
        cells
    };
    let last = if subject.image().is_some() { "image" } else { "furthest from the mean" };
    let headings =
        ["row", "novelty"].into_iter().chain(has_labels.then(|| subject.label_title())).chain([last]);
    let note = format!(
        "The model flags {} of the {} rows as novel (bold). Click a row to find it on the map.",
        count(novel),
        count(total)
    );
    let lines = leading_columns(above.enumerate(), STRANGE_ROWS).into_iter().map(line).collect();
    Ok(section("Strangest rows", &note, Body::Table(headings.map(str::to_owned).collect(), lines)))
}

pub(super) fn count(number: usize) -> String {
    indicatif::HumanCount(number as u64).to_string()
}

fn percent(part: usize, whole: usize) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole as f64)
}
