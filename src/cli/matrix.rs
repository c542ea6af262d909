//! The output of `matrix`, which shows that a confirm is not a delivery.

use super::{
    options::{Format, Options},
    output,
};
use crate::{
    evidence::LEDGER,
    exit::Exit,
    lab::{
        ledgers,
        matrix::{self, Matrix},
        report,
    },
    progress::say,
    text::{markdown, printable},
};
use anyhow::Result;

pub async fn run(options: &Options) -> Result<Exit> {
    let access = options.access()?;
    let journal = ledgers::open(&options.artifacts)?;
    let matrix = matrix::run(&journal, &access, &|broker| options.in_lab_vhost(broker)).await?;
    for line in report::matrix_interference_lines(&matrix) {
        say(&line);
    }
    match options.format() {
        Format::Json => output::json(&report::matrix_json(&matrix))?,
        Format::Human | Format::Markdown => print_table(&matrix, options)?,
    }
    Ok(matrix.exit())
}

fn print_table(matrix: &Matrix, options: &Options) -> Result<()> {
    output::table(&report::matrix_rows(matrix), options.format())?;
    let conclusion = report::matrix_conclusion(matrix, &options.artifacts.join(LEDGER));
    let escaped = if options.format() == Format::Markdown {
        markdown(&conclusion)
    } else {
        printable(&conclusion).into_owned()
    };
    output::print(&format!("\n{escaped}\n"))
}
