<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="routeproof check" tests="4" skipped="0" failures="3" errors="0">
    <testsuite name="routeproof check" tests="4" skipped="0" errors="0" failures="3">
        <properties>
            <property name="selection" value="3 of 5 cases (owner billing, owner shipping)"/>
            <property name="import_refused" value="the HTTP import refuses the file, since JSON allows no comment   definitions.json:1"/>
        </properties>
        <testcase name="the run as a whole, problem 1" classname="routes.toml">
            <failure message="RabbitMQ would refuse the file as it is written, and the check is strict" type="fail">RabbitMQ would refuse the file as it is written, and the check is strict</failure>
        </testcase>
        <testcase name="EU orders" classname="teams/billing.toml">
            <properties>
                <property name="owner" value="billing"/>
            </properties>
            <failure message="us.analytics is unexpected: it is bound to orders with order.*.*" type="fail">orders &lt;- order.eu.created   confirmed, not returned
expected  billing; never us.*; others may get it
reached   billing, us.analytics
us.analytics is unexpected: it is bound to orders with order.*.*   definitions.json:17
at teams/billing.toml:3</failure>
        </testcase>
        <testcase name="paid orders go one way" classname="teams/billing.toml">
            <properties>
                <property name="owner" value="billing"/>
            </properties>
        </testcase>
        <testcase name="EU orders" classname="teams/shipping.toml">
            <properties>
                <property name="owner" value="shipping"/>
            </properties>
            <failure message="us.analytics is unexpected: it is bound to orders with order.*.*" type="fail">orders &lt;- order.eu.paid   confirmed, not returned
expected  shipping
reached   shipping, us.analytics
us.analytics is unexpected: it is bound to orders with order.*.*   definitions.json:17
at teams/shipping.toml:4</failure>
        </testcase>
        <system-out>1 passed, 2 failed, 1 problem with the run, testing 3 of 5 cases (owner billing, owner shipping) on RabbitMQ 4.1.3; the file would not import.
The file would not import as it is written, the model predicts:
  the HTTP import refuses the file, since JSON allows no comment   definitions.json:1
</system-out>
    </testsuite>
</testsuites>
