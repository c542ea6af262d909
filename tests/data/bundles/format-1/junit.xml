<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="routeproof check" tests="5" skipped="0" failures="1" errors="0">
    <testsuite name="routeproof check" tests="5" skipped="0" errors="0" failures="1">
        <testcase name="EU orders are billed and audited" classname="examples/routes.toml">
            <failure message="billing is missing: its nearest binding is order.*.placed, which has placed where the key has created" type="fail">orders &lt;- order.eu.created   confirmed, not returned
expected  audit.eu, billing
reached   audit.eu
billing is missing: its nearest binding is order.*.placed, which has placed where the key has created   examples/renamed-binding.json:16
at examples/routes.toml:3</failure>
        </testcase>
        <testcase name="tier 1 ships express" classname="examples/routes.toml"/>
        <testcase name="a paid order without a tier is returned" classname="examples/routes.toml"/>
        <testcase name="unknown events land in the catch-all" classname="examples/routes.toml"/>
        <testcase name="failed billing is retried after an hour" classname="examples/routes.toml"/>
    </testsuite>
</testsuites>
