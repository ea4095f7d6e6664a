# usage: awk -v flopwatch=PATH -v output=FILE -f man_page.awk TEMPLATE
# Fills the template's @VERSION@, @COMMANDS@ and @FILTERS@ from what flopwatch itself prints.

function read_output(words, lines,    command, count, line) {
    command = "\"" flopwatch "\" " words
    while ((command | getline line) > 0) lines[++count] = line
    if (close(command) != 0 || !count) exit 1
    return count
}

function escape(text) {
    gsub(/\\/, "\\(rs", text)
    gsub(/-/, "\\-", text)
    gsub(/'/, "\\(aq", text)
    gsub(/`/, "\\(ga", text)
    gsub(/…/, "...", text)
    return "\\&" text "\n"
}

function example(text) {
    return ".RS\n.EX\n" text ".EE\n.RE\n"
}

function option_entry(line,    names) {
    match(line, /[^ ]  +/)
    names = substr(line, 3, RSTART - 2)
    return ".TP\n.B " escape(names) escape(substr(line, RSTART + RLENGTH))
}

# Sets head, options and tail for a command.
function read_help(name,    lines, count, i, line, part, indented) {
    count = read_output(name " --help", lines)
    head[name] = ".SS " name "\n"
    for (i = 1; i <= count; i++) {
        line = lines[i]
        if (line !~ /^ / && indented != "") {
            if (part == "Examples:") tail[name] = ".PP\nExamples:\n" example(indented)
            else head[name] = head[name] example(indented) ".PP\n"
            indented = ""
        }
        if (line ~ /^(Usage|Help Options|Application Options|Examples):$/) part = line
        else if (line == "" || part == "Help Options:") continue
        else if (part == "Application Options:") takes[name, options[name, ++option_count[name]] = option_entry(line)] = 1
        else if (line ~ /^ /) indented = indented escape(substr(line, 3))
        else head[name] = head[name] escape(line)
    }
}

# The commands that read recordings all have these in the same words.
function is_filter(entry) {
    return takes["report", entry] && takes["annotate", entry] && takes["export", entry]
}

function describe_command(name,    text, i, has_filters) {
    text = head[name]
    sub(/\.PP\n$/, "", text)
    for (i = 1; i <= option_count[name]; i++) {
        if (is_filter(options[name, i])) has_filters = 1
        else text = text options[name, i]
    }
    return text (has_filters ? ".PP\nIt also takes the\n.BR FILTERS .\n" : "") tail[name]
}

BEGIN {
    read_output("--version", version)
    count = read_output("--help", help)
    for (i = 1; i <= count && help[i] != "Commands:"; i++) continue
    while (split(help[++i], words)) read_help(names[++name_count] = words[1])
}

$0 == "@COMMANDS@" {
    for (i = 1; i <= name_count; i++) printf "%s", describe_command(names[i]) > output
    next
}

$0 == "@FILTERS@" {
    for (i = 1; i <= option_count["report"]; i++)
        if (is_filter(options["report", i])) printf "%s", options["report", i] > output
    next
}

{
    sub(/@VERSION@/, version[1])
    print > output
}
