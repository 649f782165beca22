// Each script asks `lastrites __complete`, and never evaluates what was typed or what comes back.

const bash = String.raw`# Completion for lastrites. In ~/.bashrc: source <(lastrites completion bash)
_lastrites() {
  local line=$\{COMP_LINE:0:COMP_POINT} words current answer mode=:4
  read -ra words <<<"$line"
  [[ $line == *[[:space:]] ]] && words+=("")
  current=$\{words[$\{#words[@]}-1]}
  words=("$\{words[@]/#\~\//$HOME/}")
  # Bash replaces only what follows the last = or : of a word.
  local kept=$\{current%"$\{current##*[=:]}"}
  COMPREPLY=()
  while IFS= read -r answer; do
    case $answer in
      :*) mode=$answer ;;
      *) answer=$\{answer%%$'\t'*}; COMPREPLY+=("$\{answer#"$kept"}") ;;
    esac
  done < <("$\{words[0]}" __complete "$\{words[@]:1}" 2>/dev/null)
  case $mode in
    :0) compopt -o default 2>/dev/null ;;
    :6) compopt -o nospace 2>/dev/null ;;
  esac
  return 0
}
complete -F _lastrites lastrites kubectl-lastrites
`;

const zsh = String.raw`#compdef lastrites kubectl-lastrites
# Completion for lastrites. In ~/.zshrc, after compinit: source <(lastrites completion zsh)
_lastrites() {
  local -a typed answers described
  local answer word
  typed=("$\{(@Q)words[1,CURRENT]}")
  typed=("$\{(@)typed/#\~\//$HOME/}")
  answers=("$\{(@f)$("$typed[1]" __complete "$\{(@)typed[2,-1]}" 2>/dev/null)}")
  for answer in "$\{(@)answers[1,-2]}"; do
    word=$\{$\{answer%%$'\t'*}//:/\\:}
    [[ $answer == *$'\t'* ]] && word+=":$\{answer#*$'\t'}"
    described+=("$word")
  done
  case $answers[-1] in
    :0) compset -P '-*='; _files ;;
    :6) _describe lastrites described -S '' ;;
    *) _describe lastrites described ;;
  esac
}
if [[ $funcstack[1] == _lastrites ]]; then _lastrites "$@"; else compdef _lastrites lastrites kubectl-lastrites; fi
`;

const fish = String.raw`# Completion for lastrites: lastrites completion fish > ~/.config/fish/completions/lastrites.fish
function __lastrites_complete
    set -l typed (commandline -opc | string replace -r -- '^~/' "$HOME/")
    set -l current (commandline -ct)
    set -l answers ($typed[1] __complete $typed[2..] "$current" 2>/dev/null)
    if test "$answers[-1]" = :0
        set -l flag (string match -r -- '^-.*?=' "$current")
        printf '%s\n' "$flag"(__fish_complete_path (string replace -r -- '^-.*?=' '' "$current"))
    else
        string match -v -- ':*' $answers
    end
end
complete -c lastrites -f -a '(__lastrites_complete)'
complete -c kubectl-lastrites -f -a '(__lastrites_complete)'
`;

/** The scripts above write the shell's `${` with a backslash, since JavaScript would otherwise interpolate it. */
const unescape = (script: string) => script.replaceAll("$\\{", "${");

export const SCRIPTS = { bash: unescape(bash), zsh: unescape(zsh), fish };
