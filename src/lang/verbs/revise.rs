//! Changing one's mind: `edit`, and the parameters that `set` gives values.

use super::{Meaning, Verb, verb};
use crate::base::error::{Error, Result};
use crate::lang::grammar::{Part, may};
use crate::lang::lexer::TokenKind;
use crate::lang::parse::Parser;
use crate::lang::{Command, Edit, Parameter};

static EDIT: Part<Edit> = Part::subject("[before|drop] N [COMMAND]", edit);
static PARAMETER: Part<Parameter> = Part::subject("NAME = VALUE", |parser| parser.parameter());

fn step_number(parser: &mut Parser) -> Result<usize> {
    if parser.kind() != TokenKind::Numeric {
        return Err(parser.wanted("a step's number").with_hint("`steps` numbers them, from 1"));
    }
    let place = parser.place();
    match parser.count()? {
        0 => Err(Error::new("steps count from 1, which is the load").at(place)),
        number => Ok(number),
    }
}

fn edit(parser: &mut Parser) -> Result<Edit> {
    if parser.eat("drop") {
        return step_number(parser).map(Edit::Drop);
    }
    let is_added = parser.eat("before");
    let number = step_number(parser)?;
    if !is_added && parser.at_end() && !parser.is_completing_here() {
        return Ok(Edit::Recall(Some(number)));
    }
    parser.edited_step = Some(number);
    let statement = parser.inner_statement()?;
    parser.edited_step = None;
    Ok(if is_added { Edit::Before(number, statement) } else { Edit::Replace(number, statement) })
}

pub static VERBS: &[Verb] = &[
    verb(&["edit"], &[may(&EDIT)], Meaning::Command(|_, given| {
        Ok(Command::Edit(given.get(&EDIT).cloned().unwrap_or(Edit::Recall(None))))
    }))
    .does("Replaces, adds or removes an earlier step, and runs the later ones again")
    .example("load sample sales; filter amount > 100; cumsum amount", "edit 2 filter amount > 50")
    .details(
        "`steps` numbers them, and 1 is the load. At the prompt `edit N` alone puts that step on the line, and \
         `edit` the last one. If a later step fails, nothing changes. `undo` takes the whole edit back.",
    )
    .known_as(&["amend", "revise", "change"]),
    verb(&["set"], &[may(&PARAMETER)], Meaning::Command(|_, given| Ok(Command::Set(given.get(&PARAMETER).cloned()))))
        .does("Gives the parameter `$NAME` a value")
        .example("load sample sales; set size = 3", "rolling avg amount $size")
        .details(
            "`$NAME` may stand wherever a literal, a size or a path may. `--set NAME=VALUE` wins over a script's \
             own `set`, which is therefore a default. `set` alone lists the parameters.",
        )
        .known_as(&["param", "parameter", "variable", "var"]),
];
