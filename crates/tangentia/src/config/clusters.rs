use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// How many clusters to learn.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "Value", into = "Value")]
pub enum Clusters {
    /// As many as the rows show.
    Auto,
    /// This many.
    Count(usize),
}

impl FromStr for Clusters {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.eq_ignore_ascii_case("auto") {
            return Ok(Self::Auto);
        }
        text.parse().map(Self::Count).map_err(|_| format!("{text} is neither a number of clusters nor auto"))
    }
}

impl TryFrom<Value> for Clusters {
    type Error = String;

    fn try_from(value: Value) -> Result<Self, String> {
        value.as_str().map_or_else(|| value.to_string().parse(), str::parse)
    }
}

impl From<Clusters> for Value {
    fn from(clusters: Clusters) -> Self {
        match clusters {
            Clusters::Auto => "auto".into(),
            Clusters::Count(count) => count.into(),
        }
    }
}
