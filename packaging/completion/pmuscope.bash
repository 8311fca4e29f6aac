# Completion for pmuscope, which itself knows its options, events and metrics.
# shellcheck shell=bash

_pmuscope() {
	local line=${COMP_LINE:0:COMP_POINT} typed answers
	# Not COMP_WORDS, which is cut at every colon and equals sign.
	read -ra typed <<<"$line"
	[[ $line != *[[:space:]] ]] || typed+=("")
	mapfile -t answers < <("${typed[0]}" __complete "${typed[@]:1}" 2>/dev/null)

	local word=${typed[-1]}
	COMPREPLY=()
	case ${answers[0]-} in
	:command*)
		if ((${answers[0]#* } == ${#typed[@]} - 1)) && [[ $word != */* ]]; then
			mapfile -t COMPREPLY < <(compgen -c -- "$word")
		else
			compopt -o default 2>/dev/null
		fi
		;;
	:files) compopt -o default 2>/dev/null ;;
	*)
		# The shell replaces only what follows the last colon or equals sign.
		local replaced=${word##*[:=]} answer
		for answer in "${answers[@]}"; do
			COMPREPLY+=("${answer:${#word}-${#replaced}}")
		done
		;;
	esac
	return 0
}

complete -F _pmuscope pmuscope
