# Prints the answer to the field labelled $field, from an issue that a form made.
# GitHub writes each label as a heading, and "_No response_" for an empty answer.
(.issue.body // "")
| split("\n")
| map(sub("^\\s+"; "") | sub("\\s+$"; ""))
| .[(indices(["### " + $field])[0] // length) + 1:]
| .[:(map(startswith("### ")) | indices([true])[0] // length)]
| map(select(. != "" and . != "_No response_") | ltrimstr("`") | rtrimstr("`"))
| join("\n")
