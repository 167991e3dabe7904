2<?xml version="1.0" encoding="ISO-8859-2"?>
<!-- c --><r xmlns:n="u"><row a="1"><d u="m">2026-03-01</d><d>x</d><n:c><![CDATA[1.5]]></n:c></row><row><d/><b n:nil="true"/>t &amp; u</row></r>