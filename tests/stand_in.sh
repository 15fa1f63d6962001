# A scripted agent and gate: `sh stand_in.sh agent|gate FOLDER [ARGS]`. stand_in.py writes its script and reads its log.
# It is in shell because a test run starts it thousands of times, and Python takes ten times as long to start.

kind=$1 folder=$2/stand-in released=$2/released
shift 2

# True for the one process that creates the file.
claim() {
    set -C
    true 2>/dev/null >"$1"
    claimed=$?
    set +C
    return $claimed
}

# takes_a_turn RULE TIMES
takes_a_turn() {
    turn=0
    while [ $turn -lt "$2" ]; do
        claim "$folder/turn-$1-$turn" && return
        turn=$((turn + 1))
    done
    return 1
}

# write PATH ESCAPED_TEXT
write() {
    case $1 in */*) [ -d "${1%/*}" ] || mkdir -p -- "${1%/*}" ;; esac
    printf %b "$2" >"$1" || exit
}

# One short line, so that it is appended whole. Anything long is in the call's own files.
log() {
    printf '%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n' "$1" "$call" $$ "$kind" "$TFDFLOW_TASK" "$TFDFLOW_PHASE" \
        "$TFDFLOW_NODE" "$TFDFLOW_ROLE" "$TFDFLOW_ITEM" "$tree" "$status" >>"$folder/log"
}

# The pipe is opened before the first look, so a release cannot fall between the look and the wait.
wait_for_release() {
    until [ -e "$released-$hold" ]; do read -r _; done <>"$folder/hold-$hold"
}

obey() {
    write_files
    [ -z "$shell" ] || sh -c "$shell"
    log start
    [ -z "$hold" ] || wait_for_release
}

# What is done unless the script says otherwise.
shell='' hold='' status='' tree=''
write_files() {
    if [ "$kind $TFDFLOW_PHASE" = "agent implement" ]; then
        write "src/$TFDFLOW_TASK/$TFDFLOW_ITEM.txt" "$TFDFLOW_TASK $TFDFLOW_ITEM\n"
    fi
}
case $TFDFLOW_PHASE in
plan) reply='{"summary": "The plan", "items": [{"id": "a", "title": "All of it", "needs": [], "writes": []}]}' ;;
review) reply='{"verdict": "pass", "findings": []}' ;;
implement) reply='{"summary": "Built"}' ;;
audit) reply='{"summary": "Nothing found", "proposals": []}' ;;
assess) reply='{"classification": "adopt-partial", "reason": "A scripted opinion"}' ;;
*) reply=null ;;
esac

agent() {
    cat >"$folder/$call.prompt"
    for path in src/*; do
        [ ! -e "$path" ] || printf '%s\n' "${path#src/}"
    done >"$folder/$call.sees"
    obey
    printf '%s\n' "$reply"
}

# Red if a file is called BROKEN, or if two are called CLASH.
gate() {
    tree=$(git rev-parse 'HEAD^{tree}')
    find . ! -type d >"$folder/$call.files"
    obey
    verdict=0 clashes=0 clash_report=''
    while read -r path; do
        case $path in
        *BROKEN) verdict=1 && echo "FAILED ${path#./}" ;;
        *CLASH) clashes=$((clashes + 1)) clash_report="${clash_report}FAILED ${path#./}\n" ;;
        esac
    done <"$folder/$call.files"
    if [ $clashes -gt 1 ]; then
        verdict=1
        printf %b "$clash_report"
    fi
    status=${status:-$verdict}
}

call=$$
until claim "$folder/$call.cwd"; do
    [ -e "$folder/$call.cwd" ] || exit  # the folder has gone
    call=$call+                         # the pid has been used before
done
pwd -P >"$folder/$call.cwd"
for argument; do printf '%s\n' "$argument"; done >"$folder/$call.args"

. "$folder/script"
$kind
log end
exit "${status:-0}"
